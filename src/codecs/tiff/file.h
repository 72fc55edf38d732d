// A TIFF that is open for reading in libtiff. libtiff's messages go to handlers that belong to this
// file, which needs version 4.5. Its process-wide handlers are never touched, because Pillow or
// OpenCV may share them.
#pragma once

#include <tiffio.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/tiff/directory.h"
#include "core/bytes.h"

namespace pixlane::detail {

class TiffFile {
 public:
  /// Small strips are read through windows. A planar image needs one for each plane.
  static constexpr int64_t kWindows = 4;
  static constexpr int64_t kWindowBytes = kWindows * ByteReader::kMostAheadBytes;

  /// Reads the first directory's tags, or throws. The source must outlive this.
  explicit TiffFile(const ByteSource& source) : TiffFile(source, nullptr, 0) {}
  /// The same for any directory. Its strips are taken to lie `shift` bytes later than it says.
  explicit TiffFile(const TiffDirectory& tags, int64_t shift = 0)
      : TiffFile(tags.source(), &tags, shift) {}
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
  /// What has been irregular about the page, or "".
  [[nodiscard]] std::string oddity() const;
  /// Whether the page is a JPEG in YCbCr, which libjpeg converts to RGB.
  [[nodiscard]] bool converts_jpeg() const;
  /// Each line of a Group 3 fax has a mark before it, so libtiff finds its way again after a bad
  /// one. So many such lines are then no `fault`.
  void allow_bad_lines(int64_t count) { most_bad_lines_ = count; }
  /// Whether the last call fell short of `rows` only as a bad line does, when it runs into the
  /// next.
  [[nodiscard]] bool has_joined_lines(int64_t rows) const;
  /// Throws the `fault`, as a `DecodeError`.
  [[noreturn]] void fail_damaged() const;

 private:
  TiffFile(const ByteSource& source, const TiffDirectory* tags, int64_t shift);
  void forget() {
    bad_line_ = -1;
    new_bad_lines_ = 0;
    fault_[0] = '\0';
    errno = 0;
  }
  void open();
  /// Returns whether the message is of a bad line that is allowed.
  bool note_bad_line(std::string_view message);
  int note(bool is_error, const char* format, va_list arguments);
  tmsize_t read(void* to, tmsize_t count) noexcept;

  const ByteSource& source_;
  ByteSpan bytes_;                           // All of the file if it is in memory, or else nothing.
  mutable std::vector<ByteReader> windows_;  // The most recently used is first.
  int64_t size_;
  uint64_t position_ = 0;
  int64_t tag_bytes_ = 0;
  int64_t shift_ = 0;
  std::vector<TiffDirectory::Patch>
      patches_;  // What libtiff is shown instead, as it opens the file.
  bool may_map_;
  std::exception_ptr failure_;  // It cannot be thrown through libtiff.
  TIFF* tiff_ = nullptr;
  std::array<char, 256> fault_{};  // Not a string, so that libtiff's callbacks cannot throw.
  int64_t most_bad_lines_ = 0;
  int64_t bad_lines_ = 0;
  int64_t new_bad_lines_ = 0;  // In the last call.
  int64_t bad_line_ = -1;      // The last of those.
  bool lacks_a_tag_ = false;
  bool lacks_colours_ = false;
  bool passes_the_end_ = false;
};

}  // namespace pixlane::detail
