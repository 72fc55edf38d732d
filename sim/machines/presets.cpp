#include "machines/presets.h"

#include <array>
#include <vector>

#include "core/fail.h"
#include "core/os/file.h"
#include "core/text.h"

namespace pixlane::sim {

using namespace detail;

std::string preset_or_file(const std::string& name, std::string_view extension) {
  static constexpr auto kPresets = std::to_array<std::pair<std::string_view, std::string_view>>({
#include <presets.inc>
  });
  std::vector<std::string_view> names;
  for (const auto& [file, text] : kPresets) {
    if (!file.ends_with(extension)) continue;
    names.push_back(file.substr(0, file.size() - extension.size()));
    if (names.back() == name) return std::string(text);
  }
  if (!std::filesystem::exists(name) && name.find_first_of("./") == std::string::npos) {
    fail("{} is no file or preset; {}", quote(name), suggest(name, names));
  }
  return read_text(name, int64_t{1} << 20);
}

}  // namespace pixlane::sim
