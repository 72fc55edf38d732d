#include "device/kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// Neither compiler can see our files, so their `#include "..."` lines are resolved here. Each file
/// is included once, and `#line` keeps the compiler's messages pointing into it.
void append_file(std::string_view name, std::vector<std::string_view>& seen, std::string& source) {
  if (std::ranges::count(seen, name) > 0) return;
  seen.push_back(name);
  const auto file = std::ranges::find(embedded_files(), name, &EmbeddedFile::name);
  if (file == embedded_files().end()) fail<DeviceError>("the kernel file {} is not built in", name);
  source += fmt::format("#line 1 \"{}\"\n", name);
  constexpr std::string_view kInclude = "#include \"";
  int number = 1;
  for (std::string_view rest = file->text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    ++number;
    if (line.starts_with(kInclude)) {
      append_file(line.substr(kInclude.size(), line.rfind('"') - kInclude.size()), seen, source);
      source += fmt::format("#line {} \"{}\"\n", number, name);
    } else {
      source.append(line == "#pragma once" ? "" : line) += '\n';
    }
  }
}

std::vector<std::string> settings_of(const Variant& variant) {
  std::vector<std::string> settings;
  size_t rest = variant.number;
  for (const KernelFamily::Macro& macro : variant.family->macros) {
    settings.push_back(fmt::format("{}={}", macro.name, macro.values[rest % macro.values.size()]));
    rest /= macro.values.size();
  }
  return settings;
}

}  // namespace

Variant KernelFamily::variant(std::initializer_list<int64_t> values) const {
  size_t number = 0;
  size_t weight = 1;
  const int64_t* value = values.begin();
  for (const Macro& macro : macros) {
    const auto found = std::ranges::find(macro.values, *value);
    if (found == macro.values.end()) {
      fail<DeviceError>("the kernel {} has no variant for {}={}", entry, macro.name, *value);
    }
    number += weight * static_cast<size_t>(found - macro.values.begin());
    weight *= macro.values.size();
    ++value;
  }
  return {this, number};
}

std::vector<Variant> KernelFamily::variants() const {
  size_t count = 1;
  for (const Macro& macro : macros) count *= macro.values.size();
  std::vector<Variant> all(count);
  for (size_t number = 0; number < count; ++number) all[number] = {this, number};
  return all;
}

std::string KernelFamily::source() const {
  std::string text;
  std::vector<std::string_view> seen;
  append_file("device/prelude.cl", seen, text);
  append_file(file, seen, text);
  return text;
}

std::string dialect_source() {
  std::string text;
  std::vector<std::string_view> seen;
  append_file("device/dialect.cl", seen, text);
  return text;
}

std::vector<std::string> Variant::defines(int group_size) const {
  std::vector<std::string> options{fmt::format("-DGROUP_SIZE={}", group_size)};
  for (const std::string& setting : settings_of(*this)) options.push_back("-D" + setting);
  return options;
}

std::string Variant::name() const {
  return fmt::format("{}({})", family->entry, fmt::join(settings_of(*this), ", "));
}

}  // namespace pixlane::detail
