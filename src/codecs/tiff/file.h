// A TIFF, open for reading in libtiff. Its messages come here and never to libtiff's process-wide
// handlers, which belong to whoever else uses the library.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <exception>
#include <optional>
#include <string_view>

#include "core/os/file.h"

namespace pixlane::detail {

class TiffFile {
 public:
  /// Some bytes of the file.
  struct Extent {
    int64_t offset;
    int64_t size;
  };

  /// Each reads the first page's tags, or throws. The argument must outlive this.
  explicit TiffFile(ByteSpan bytes) : TiffFile(bytes, nullptr) {}
  explicit TiffFile(const InputFile& disk) : TiffFile({}, &disk) {}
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

  /// The first error since `forget`, or warning of lost pixels. libtiff goes on after many of them.
  [[nodiscard]] std::string_view fault() const { return fault_.data(); }
  void forget() { fault_[0] = '\0'; }
  /// Whether some tag's values lay past the end of the file.
  [[nodiscard]] bool lacks_a_tag() const { return lacks_a_tag_; }
  /// Whether the `fault` is that a page in YCbCr does not have three samples.
  [[nodiscard]] bool lacks_chroma() const;
  /// Throws the `fault`, as a `DecodeError`.
  [[noreturn]] void fail_damaged() const;

 private:
  TiffFile(ByteSpan bytes, const InputFile* disk);
  void open();
  void open_luma_as_gray();
  int note(bool is_error, const char* format, va_list arguments);
  tmsize_t read(void* to, tmsize_t count) noexcept;

  ByteSpan bytes_;
  const InputFile* disk_;
  int64_t size_;
  uint64_t position_ = 0;
  int64_t tag_bytes_ = 0;
  std::optional<uint64_t> relabelled_;  // Where libtiff is shown min-is-black, whatever is there.
  std::exception_ptr read_error_;
  TIFF* tiff_ = nullptr;
  std::array<char, 256> fault_{};  // Not a string, so that libtiff's callbacks cannot throw.
  bool lacks_a_tag_ = false;
  bool lacks_colours_ = false;
  bool passes_the_end_ = false;
};

}  // namespace pixlane::detail
