// A TIFF that is open for reading in libtiff. libtiff's messages go to handlers that belong to this
// file, which needs version 4.5. Its process-wide handlers are never touched, because Pillow or
// OpenCV may share them.
#pragma once

#include <tiffio.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <exception>
#include <optional>
#include <string_view>
#include <vector>

#include "core/bytes.h"

namespace pixlane::detail {

class TiffFile {
 public:
  /// Small strips are read through windows. A planar image needs one for each plane.
  static constexpr int64_t kWindows = 4;
  static constexpr int64_t kWindowBytes = kWindows * ByteReader::kMostAheadBytes;

  /// Reads the first page's tags, or throws. The source must outlive this.
  explicit TiffFile(const ByteSource& source);
  ~TiffFile();
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_; }
  [[nodiscard]] int64_t size() const { return size_; }
  /// Returns how many of the bytes there were.
  [[nodiscard]] int64_t read_at(int64_t offset, std::span<std::byte> to) const;
  /// As much of a strip or tile as the file has.
  [[nodiscard]] Extent extent_of(uint32_t block) const;
  /// Its bytes, which are read into `room` unless the file is in memory.
  [[nodiscard]] ByteSpan bytes_of(const Extent& extent, Buffer& room) const;
  /// How much libtiff read for the tags, and so about how much it holds for them.
  [[nodiscard]] int64_t tag_bytes() const { return tag_bytes_; }

  /// A tag that has one value, of exactly libtiff's type for it.
  template <class T>
  [[nodiscard]] T tag(uint32_t number, T absent) const {
    T value{};
    return TIFFGetField(tiff_, number, &value) == 1 ? value : absent;
  }

  /// Returns `function(get(), arguments...)`, with `fault` cleared first. Throws if the file could
  /// not be read or memory ran out, since neither is damage.
  auto call(const auto& function, auto... arguments) {
    forget();
    const auto result = function(tiff_, arguments...);
    if (failure_) std::rethrow_exception(failure_);
    return result;
  }
  /// The last call's first error, or warning of lost pixels. libtiff goes on after many of them.
  [[nodiscard]] std::string_view fault() const { return fault_.data(); }
  /// Whether a message that libtiff has just given means that an allocation failed.
  [[nodiscard]] static bool is_shortage(std::string_view message);
  /// Whether some tag's values lay past the end of the file.
  [[nodiscard]] bool lacks_a_tag() const { return lacks_a_tag_; }
  /// Whether the `fault` is that a page in YCbCr does not have three samples.
  [[nodiscard]] bool lacks_chroma() const;
  /// Throws the `fault`, as a `DecodeError`.
  [[noreturn]] void fail_damaged() const;

 private:
  void forget() {
    fault_[0] = '\0';
    errno = 0;
  }
  void open();
  void open_luma_as_gray();
  int note(bool is_error, const char* format, va_list arguments);
  tmsize_t read(void* to, tmsize_t count) noexcept;

  const ByteSource& source_;
  ByteSpan bytes_;                           // All of the file if it is in memory, or else nothing.
  mutable std::vector<ByteReader> windows_;  // The most recently used is first.
  int64_t size_;
  uint64_t position_ = 0;
  int64_t tag_bytes_ = 0;
  std::optional<uint64_t> relabelled_;  // Where libtiff is shown min-is-black, whatever is there.
  std::exception_ptr failure_;          // It cannot be thrown through libtiff.
  TIFF* tiff_ = nullptr;
  std::array<char, 256> fault_{};  // Not a string, so that libtiff's callbacks cannot throw.
  bool lacks_a_tag_ = false;
  bool lacks_colours_ = false;
  bool passes_the_end_ = false;
};

}  // namespace pixlane::detail
