#include "device/cache.h"

#include "core/fail.h"
#include "core/hash.h"
#include "core/os/file.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLargestEntry = int64_t{64} << 20;

}  // namespace

fs::path cache_folder() {
  if (fs::path chosen = environment_variable("PIXLANE_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path cache = environment_variable("XDG_CACHE_HOME"); cache.is_absolute()) {
    return cache / "pixlane/kernels";
  }
  const fs::path home = environment_variable("HOME");
  return home.is_absolute() ? home / ".cache/pixlane/kernels" : fs::path();
}

CacheEntry::CacheEntry(const fs::path& folder, std::string_view label, std::string key)
    : key_(std::move(key)) {
  if (!folder.empty()) path_ = folder / fmt::format("{}-{:016x}.bin", label, hash_of(key_));
}

std::string CacheEntry::heading(std::string_view contents) const {
  return fmt::format("pixlane kernel 1\n{:016x} {:016x}\n{}", contents.size(), hash_of(contents),
                     key_);
}

std::optional<std::string> CacheEntry::read() const {
  std::error_code ignored;
  if (!fs::is_regular_file(path_, ignored)) return std::nullopt;
  try {
    InputFile file(path_);
    const std::string_view all = as_text(file.head(kLargestEntry));
    const std::string_view contents = all.substr(std::min(heading("").size(), all.size()));
    if (all.starts_with(heading(contents))) return std::string(contents);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): unreadable is the same as missing.
  }
  return std::nullopt;
}

void CacheEntry::write(std::string_view contents) const {
  if (path_.empty()) return;
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  try {
    write_file(path_, as_bytes(heading(contents).append(contents)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only home is no reason to stop.
  }
}

}  // namespace pixlane::detail
