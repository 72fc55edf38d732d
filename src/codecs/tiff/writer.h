// Writing a TIFF a page at a time, and each page a band of rows at a time. Its bytes do not depend
// on the bands or the threads.
#pragma once

#include <functional>
#include <memory>

#include "codecs/codec.h"
#include "codecs/packing.h"

namespace pixlane::detail {

/// By default it uses deflate, which every reader has, on the differences between neighbouring
/// integers; or Group 4 for a halftone in black and white. The tags come after the pixels.
class TiffWriter {
 public:
  /// Stores bytes at an offset in the file. One thread calls it at a time.
  using Put = std::function<void(int64_t, ByteSpan)>;

  /// `pages` is how many will be written, or 0 if that is not known. The options' `dpi` takes the
  /// place of the metadata's resolution.
  TiffWriter(WriteOptions options, Put put, int64_t pages = 1);
  ~TiffWriter();
  TiffWriter(const TiffWriter&) = delete;
  TiffWriter& operator=(const TiffWriter&) = delete;

  /// The functions below, but for `finish`, are about this page. Throws if the options do not suit
  /// it, or if its geo-reference or its stack's description cannot be made true of it.
  void start_page(const Shape& shape, Metadata metadata);

  /// These three are as in `RowSink`.
  [[nodiscard]] int64_t strip_rows() const;
  [[nodiscard]] int64_t working_bytes(int64_t rows) const;
  void write(int64_t top, const ImageView& band);

  /// What it keeps until `finish`, and takes there.
  [[nodiscard]] int64_t held_bytes() const;
  /// All the rows at once.
  void write(const ImageView& image, int threads);
  /// Comes after the page's last row.
  void finish_page();
  /// Comes once, after the last page.
  void finish();

 private:
  struct File;
  struct Page;

  std::unique_ptr<File> file_;
  std::unique_ptr<Page> page_;
};

}  // namespace pixlane::detail
