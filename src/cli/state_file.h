// The file that holds an unfinished run's state, and whose lock keeps other runs out.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pixlane::cli {

class StateFile {
 public:
  explicit StateFile(std::filesystem::path path) : path_(std::move(path)) {}
  ~StateFile() { release(); }
  StateFile(const StateFile&) = delete;
  StateFile& operator=(const StateFile&) = delete;

  enum class Found : uint8_t { kNothing, kHeld, kBusy };
  /// Opens and locks the file. `kBusy` if another process has it.
  Found take(bool creates);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_held() const { return descriptor_ >= 0; }
  /// Held or not. Empty if there is no file.
  [[nodiscard]] std::string read() const;

  // These are for a file that is held.
  void clear() const;
  /// Over the start of the file.
  void write(std::string_view text) const;
  void sync() const;
  void remove() noexcept;
  /// Turns the state into the record of a finished run: an extended attribute of `result`, or where
  /// that cannot be, a hidden file if `may_leave_a_file`.
  void retire(const std::filesystem::path& result, std::string_view text, bool may_leave_a_file);

  /// What `retire` left, or "".
  [[nodiscard]] std::string read_record(const std::filesystem::path& result) const;

 private:
  [[nodiscard]] std::filesystem::path hidden_path() const;
  void release() noexcept;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace pixlane::cli
