// A TIFF in memory, open in libtiff. Its messages come here and never to libtiff's process-wide
// handlers, which belong to whoever else uses the library.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <string_view>
#include <vector>

#include "core/file.h"

namespace pixlane::detail {

class TiffFile {
 public:
  /// Reads the first page's tags, or throws. The bytes must outlive this.
  explicit TiffFile(ByteSpan bytes);
  /// Starts an empty file. `big` makes it a BigTIFF.
  explicit TiffFile(bool big);
  ~TiffFile();
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_; }
  [[nodiscard]] ByteSpan bytes() const { return bytes_; }
  std::vector<std::byte> take_written();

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
  void open(const char* mode);
  void open_luma_as_gray();
  int note(bool is_error, const char* format, va_list arguments);
  tmsize_t read(void* to, tmsize_t count);
  tmsize_t write(const void* from, tmsize_t count);

  ByteSpan bytes_;
  std::vector<std::byte> written_;  // Or a corrected copy of the file that is read.
  uint64_t position_ = 0;
  TIFF* tiff_ = nullptr;
  std::array<char, 256> fault_{};  // Not a string, so that libtiff's callbacks cannot throw.
  bool lacks_a_tag_ = false;
  bool lacks_colours_ = false;
};

}  // namespace pixlane::detail
