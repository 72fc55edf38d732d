// Helpers for text that users type and messages that they read.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace pixlane::detail {

/// "a, b or c".
std::string list_of(std::span<const std::string_view> words);

/// The candidate that `typed` is probably a slip for, or "" if none is close.
std::string_view closest(std::string_view typed, std::span<const std::string_view> candidates);

/// "did you mean 'b'?" if a candidate is close to `typed`, else "choose from a, b or c".
std::string suggest(std::string_view typed, std::span<const std::string_view> candidates);

/// ASCII letters in lower case; other bytes unchanged.
std::string lower_case(std::string_view text);

std::string_view trim(std::string_view text);

/// The number that is all of `text`.
template <class T>
std::optional<T> parse_whole_text(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

struct Character {
  uint32_t code;  ///< For a byte that is not UTF-8, this is U+DC00 plus the byte, as in Python.
  std::string_view bytes;
};
/// Removes the first character from `text`, which must not be empty.
Character take_character(std::string_view& text);

/// Whether a character could end a line, command a terminal or reorder the text around it. Bytes
/// that are not UTF-8 count too.
bool is_unprintable(uint32_t code);

/// The value of an environment variable, trimmed, or "" if it is not set.
std::string_view environment_variable(const char* name);

/// `text` in quotes, shortened if it would swamp a message.
std::string quote(std::string_view text);

}  // namespace pixlane::detail
