// Reading and writing JSON.
#pragma once

#include "core/function_ref.h"
#include "core/value.h"

namespace pixlane::detail {

/// Throws `InvalidArgument` if the text is not JSON or repeats a key, and `LimitError` if values
/// nest more than `max_depth` deep. Comments are allowed.
Value parse_json(std::string_view text, int max_depth = 16);

using VisitRecord = FunctionRef<void(std::string_view list, const Value& record)>;

/// Parses a large object of lists. Each list's items are visited, with its name, and not kept.
/// Their members that are named `unwanted` are null. Returns the rest, in which those lists are
/// empty.
Value parse_json_records(std::string_view text, std::string_view unwanted, VisitRecord visit);

/// Returns one line of JSON. A number that is not finite becomes null.
///
/// A byte that is not UTF-8 becomes \udcXX, which Python's `os.fsencode` turns back. Characters
/// that could end a line or command a terminal are escaped too.
std::string to_json(const Value& value);

}  // namespace pixlane::detail
