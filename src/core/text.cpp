#include "core/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

namespace pixlane::detail {
namespace {

constexpr size_t kLongestQuote = 60;

/// Lower case without separators, so that CenterCrop, center-crop and center_crop are all equal.
std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return letters;
}

/// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string list_of(std::span<const std::string_view> words) {
  std::string list;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) list += i + 1 == words.size() ? " or " : ", ";
    list += words[i];
  }
  return list;
}

std::string_view closest(std::string_view typed, std::span<const std::string_view> candidates) {
  if (typed.size() > kLongestQuote) return {};
  const std::string letters = letters_of(typed);
  std::string_view best;
  size_t best_distance = letters.size() / 3 + 1;
  for (const std::string_view candidate : candidates) {
    const std::string target = letters_of(candidate);
    size_t distance = edit_distance(letters, target);
    if (letters.size() >= 3 && target.starts_with(letters)) {
      distance = std::min<size_t>(distance, 1);
    }
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view typed, std::span<const std::string_view> candidates) {
  const std::string_view match = closest(typed, candidates);
  return match.empty() ? "choose from " + list_of(candidates)
                       : "did you mean " + quote(match) + "?";
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

Character take_character(std::string_view& text) {
  const auto take = [&](uint32_t code, size_t length) {
    const Character taken{code, text.substr(0, length)};
    text.remove_prefix(length);
    return taken;
  };
  const auto lead = static_cast<uint8_t>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return take(lead, 1);
  bool is_valid = length >= 2 && length <= std::min<size_t>(4, text.size());
  uint32_t code = lead & 0x7FU >> length;
  for (size_t i = 1; is_valid && i < length; ++i) {
    is_valid = (text[i] & 0xC0) == 0x80;
    code = code << 6 | (text[i] & 0x3F);
  }
  // Overlong forms, surrogates and values past U+10FFFF are not UTF-8.
  constexpr std::array<uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  is_valid = is_valid && code >= kLeast[length] && code <= 0x10FFFF && code >> 11 != 0xD800 >> 11;
  return is_valid ? take(code, length) : take(0xDC00 + lead, 1);
}

bool is_unprintable(uint32_t code) {
  const auto is_in = [&](uint32_t first, uint32_t last) { return code >= first && code <= last; };
  return code < ' ' || is_in(0x7F, 0x9F) ||                 // C0 and C1 controls.
         code == 0x61C || is_in(0x200E, 0x200F) ||          // Direction marks.
         is_in(0x2028, 0x202E) || is_in(0x2066, 0x2069) ||  // Separators, overrides and isolates.
         is_in(0xDC80, 0xDCFF);
}

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any.
  return trim(value == nullptr ? "" : value);
}

std::string quote(std::string_view text) {
  std::string quoted = "'";
  quoted += text.substr(0, kLongestQuote);
  quoted += text.size() > kLongestQuote ? "...'" : "'";
  return quoted;
}

}  // namespace pixlane::detail
