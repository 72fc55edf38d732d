// A strip that is too long to hold, decoded a row at a time. libtiff can do that, but reads all of
// the strip's stored bytes first, so the usual compressions are undone here.
#pragma once

#include <memory>

#include "codecs/tiff/file.h"

namespace pixlane::detail {

class StripReader {
 public:
  /// The most that one of our own holds.
  static constexpr int64_t kHeldBytes = int64_t{256} << 10;

  virtual ~StripReader() = default;

  /// Fills the next row, or returns false if the strip has ended or is damaged.
  virtual bool read(std::span<std::byte> row) = 0;
  /// The same, but `row` may be left with anything in it.
  virtual bool skip(std::span<std::byte> row) { return read(row); }
  /// Whether the strip passes its checksum, if it has one. Nothing can be read after this.
  virtual bool verify() { return true; }
};

/// Whether `read_stored` can undo the page's compression.
bool can_read_stored(const TiffFile& file);
/// Gives the rows as they were compressed: prediction and byte order are still to be undone.
std::unique_ptr<StripReader> read_stored(const TiffFile& file, uint32_t strip);
/// Gives finished rows, from `first_row` of a page that has one plane.
std::unique_ptr<StripReader> read_by_libtiff(TiffFile& file, uint32_t first_row);

}  // namespace pixlane::detail
