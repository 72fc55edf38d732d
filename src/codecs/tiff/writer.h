// Writing a TIFF a band of rows at a time. Its bytes do not depend on the bands or the threads.
#pragma once

#include <functional>

#include "codecs/codec.h"
#include "codecs/packing.h"
#include "core/turns.h"

namespace pixlane::detail {

/// Deflate, which every reader has, of the differences between neighbouring integers; or Group 4
/// for a halftone in black and white. The tags come last.
class TiffWriter {
 public:
  /// Stores bytes at an offset in the file. One thread calls it at a time.
  using Put = std::function<void(int64_t, ByteSpan)>;

  /// `pages` is how many will be written, or 0 if that is not known. The options' `dpi` takes the
  /// place of the metadata's resolution.
  TiffWriter(WriteOptions options, Put put, int64_t pages = 1);

  /// The functions below, but for `finish`, are about this page.
  void start_page(const Shape& shape, Metadata metadata);

  /// These three are as in `RowSink`.
  [[nodiscard]] int64_t strip_rows() const { return strip_rows_; }
  [[nodiscard]] int64_t working_bytes(int64_t rows) const;
  void write(int64_t top, const ImageView& band);

  /// What it keeps until `finish`, and takes there.
  [[nodiscard]] int64_t held_bytes() const;
  /// All the rows at once.
  void write(const ImageView& image, int threads);
  /// Comes after the page's last row.
  void finish_page() {}
  /// Comes once, after the last page.
  void finish();

 private:
  [[nodiscard]] int64_t strip_room() const;
  /// Returns the sizes of the strips, which it puts one after another at `to`.
  [[nodiscard]] std::vector<uint64_t> deflate(const ImageView& band, std::byte* to) const;
  [[nodiscard]] std::vector<uint64_t> code_bits(const ImageView& band, const Packer& packer,
                                                std::byte* to) const;

  WriteOptions options_;
  Shape shape_;
  Metadata metadata_;
  Put put_;
  int64_t strip_rows_ = 0;
  bool big_ = false;
  std::optional<Packer> packer_;  // For Group 4.
  bool is_black_one_;
  bool is_lsb_first_;

  Turns rows_stored_;  // A band's turn is its first row. It guards the members below.
  int64_t end_;
  std::vector<uint64_t> sizes_;  // Of the strips, which follow one another.
};

}  // namespace pixlane::detail
