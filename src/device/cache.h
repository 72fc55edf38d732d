// Compiled kernels on disk. Nothing depends on the cache: an entry that is missing, damaged or
// cannot be written costs one compilation.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pixlane::detail {

/// `PIXLANE_CACHE`, or pixlane/kernels in the user's cache folder. Empty if there is neither.
std::filesystem::path cache_folder();

class CacheEntry {
 public:
  /// `key` is everything that the contents depend on. `label` starts the file's name.
  CacheEntry(const std::filesystem::path& folder, std::string_view label, std::string key);

  [[nodiscard]] std::optional<std::string> read() const;
  /// Writers may race, since an entry appears whole or not at all.
  void write(std::string_view contents) const;

 private:
  /// A file is this, then the contents. The whole key is in it, so equal hashes do no harm.
  [[nodiscard]] std::string heading(std::string_view contents) const;

  std::string key_;
  std::filesystem::path path_;  // Empty if there is no cache.
};

}  // namespace pixlane::detail
