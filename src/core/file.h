// Reading files, and writing them atomically.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "core/buffer.h"

namespace pixlane::detail {

using ByteSpan = std::span<const std::byte>;

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline ByteSpan as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

/// A file, or a pipe, that is read into memory from its start or in parts.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// The first `limit` bytes, or all if there are fewer. Valid until the next call.
  ByteSpan head(int64_t limit);
  ByteSpan all() { return head(max_buffer_bytes()); }

  /// The length of an ordinary file, or 0 for a pipe.
  [[nodiscard]] int64_t length() const { return expected_; }
  /// Reads part of an ordinary file, and returns how much of it there was. Threads may share this.
  [[nodiscard]] int64_t read_at(int64_t offset, std::span<std::byte> to) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  int64_t expected_ = 0;
  int64_t size_ = 0;
  bool at_end_ = false;
  Buffer buffer_;
};

/// A text file as UTF-8, without its byte-order mark. One that starts with UTF-16's is converted.
/// Throws `LimitError` past `max_bytes`.
std::string read_text(const std::filesystem::path& path, int64_t max_bytes);

/// A file that takes its name only once it is complete. Until `commit` it has a temporary name
/// ending in ".partial", and is removed if the object is destroyed.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Threads may write different parts at once.
  void write_at(int64_t offset, ByteSpan bytes) const;
  void append(ByteSpan bytes);
  /// Bytes that were never written are zero.
  void resize(int64_t bytes) const;
  /// If an old file will be replaced, waits until the new bytes are on the disk, so that a power
  /// cut cannot lose both. `commit` does this too.
  void flush() const;
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;  // Where `path_` leads, if it is a link.
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  int64_t appended_ = 0;
  bool replaces_ = false;
};

void write_file(const std::filesystem::path& path, ByteSpan bytes);

}  // namespace pixlane::detail
