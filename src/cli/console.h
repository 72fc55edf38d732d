// How the command prints.
#pragma once

#include "core/value.h"

namespace pixlane::cli {

/// Returns `text` with its control characters made visible, so that a file's name cannot break a
/// line or command the terminal. Those in `allowed` stay.
std::string printable(std::string_view text, std::string_view allowed = "");

/// Prints "pixlane: message" on stderr.
void print_error(std::string_view message);

/// These print on stdout, or throw.
void print(std::string_view text);
void print_json(const detail::Value::Object& members);

/// Seconds, to the nearest thousandth.
detail::Value seconds_value(double seconds);

}  // namespace pixlane::cli
