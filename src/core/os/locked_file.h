// A small file that one process at a time may hold and rewrite.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace pixlane::detail {

class LockedFile {
 public:
  explicit LockedFile(std::filesystem::path path) : path_(std::move(path)) {}
  ~LockedFile() { release(); }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  enum class Found : uint8_t { kNothing, kHeld, kBusy };
  /// Opens and locks the file. Returns `kBusy` if another holder has it.
  Found take(bool creates);
  void release() noexcept;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_held() const { return descriptor_ >= 0; }

  // The file must be held for these.
  void clear() const;
  /// Writes over the start of the file.
  void write(std::string_view text) const;
  void sync() const;
  void remove() noexcept;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace pixlane::detail
