// Spans of bytes, and sources of bytes that are read as they are needed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "core/buffer.h"

namespace pixlane::detail {

using ByteSpan = std::span<const std::byte>;

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline ByteSpan as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

/// The word at any address, in this machine's byte order.
template <class T>
T word_at(const uint8_t* bytes) {
  T word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

/// Some bytes of a file.
struct Extent {
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// The bytes of a file, wherever they are. `MemorySource` holds them in memory, and `InputFile`
/// reads them from a file, a tar member or a pipe. Threads may share a source.
class ByteSource {
 public:
  [[nodiscard]] virtual int64_t size() const = 0;
  /// Fills `to` and returns its size, or returns less if the source ends first.
  [[nodiscard]] virtual int64_t read_at(int64_t offset, std::span<std::byte> to) const = 0;
  /// Returns all the bytes if they are in memory, which spares a copy. Otherwise returns none.
  [[nodiscard]] virtual ByteSpan in_memory() const = 0;

 protected:
  ~ByteSource() = default;
};

/// The bytes must outlive the source.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(ByteSpan bytes = {}) : bytes_(bytes) {}

  [[nodiscard]] int64_t size() const override { return std::ssize(bytes_); }
  [[nodiscard]] int64_t read_at(int64_t offset, std::span<std::byte> to) const override;
  [[nodiscard]] ByteSpan in_memory() const override { return bytes_; }

 private:
  ByteSpan bytes_;
};

/// One thread's window on a source, which must outlive it. A source in memory is never copied.
///
/// The reader reads further and further ahead while each request follows the last one, or comes
/// just before it, as the rows of a BMP do. After a jump it reads little more than was asked for.
class ByteReader {
 public:
  /// A reader holds no more than this, or than the largest request if that is more.
  static constexpr int64_t kMostAheadBytes = int64_t{128} << 10;

  explicit ByteReader(const ByteSource& source)
      : source_(&source), size_(source.size()), window_(source.in_memory()) {}

  [[nodiscard]] const ByteSource& source() const { return *source_; }
  [[nodiscard]] int64_t size() const { return size_; }

  /// Returns `count` bytes, or fewer if the source's `size()` comes first. They are valid until the
  /// next call. Throws `DecodeError` if the file has shrunk since it was opened.
  ByteSpan view(int64_t offset, int64_t count) {
    count = std::min(count, size_ - offset);
    if (count <= 0) return {};
    if (offset < start_ || offset + count > end()) move_window(offset, count);
    return window_.subspan(offset - start_, count);
  }

  /// Whether a request lies in the window or next to it.
  [[nodiscard]] bool is_near(int64_t offset, int64_t count) const;

 private:
  [[nodiscard]] int64_t end() const { return start_ + std::ssize(window_); }
  void move_window(int64_t offset, int64_t count);

  const ByteSource* source_;
  int64_t size_;
  int64_t start_ = 0;
  ByteSpan window_;
  Buffer room_;
};

}  // namespace pixlane::detail
