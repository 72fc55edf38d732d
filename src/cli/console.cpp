#include "cli/console.h"

#include <cmath>
#include <cstdio>

#include "core/fail.h"
#include "core/json.h"
#include "core/text.h"

namespace pixlane::cli {

using namespace detail;

std::string printable(std::string_view text, std::string_view allowed) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    // Other bytes that are not UTF-8 stay, since they may be letters in the terminal's encoding.
    const bool is_letter = code >= 0xDCA0;
    if (!is_unprintable(code) || is_letter || allowed.find(bytes) != std::string_view::npos) {
      shown += bytes;
    } else if (bytes.size() == 1) {
      shown += fmt::format("\\x{:02x}", code & 0xFF);
    } else {
      shown += fmt::format("\\u{:04x}", code);
    }
  }
  return shown;
}

void print_error(std::string_view message) {
  std::fputs(("pixlane: " + printable(message, "\n\t") + '\n').c_str(), stderr);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0) {
    fail<Error>("cannot write the summary to standard output");
  }
}

void print_json(const Value::Object& members) { print(to_json(members) + '\n'); }

Value seconds_value(double seconds) { return std::round(seconds * 1000) / 1000; }

}  // namespace pixlane::cli
