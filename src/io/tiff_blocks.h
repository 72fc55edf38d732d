// A TIFF page's strips or tiles: where they lie, and their stored samples.
#pragma once

#include <optional>
#include <span>

#include "io/inflate.h"
#include "io/tiff_file.h"

namespace pixlane::detail {

/// A strip counts as a tile that is as wide as the image.
class TiffBlocks {
 public:
  /// For the file's current page. Throws if its blocks are too large for an image of `max_pixels`,
  /// or if their compression or layout is not supported.
  TiffBlocks(TiffFile& file, int64_t max_pixels);

  [[nodiscard]] int64_t height() const { return height_; }
  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }
  [[nodiscard]] int64_t count() const { return planes_ * down_ * across_; }
  [[nodiscard]] int64_t index(int64_t plane, int64_t band, int64_t column) const {
    return (plane * down_ + band) * across_ + column;
  }

  /// Throws unless every block lies within the file.
  void check_present() const;
  /// Fills `bytes()` bytes with samples in this machine's byte order, or throws.
  void decode(int64_t index, std::byte* to);
  /// The same for a block that may be damaged. Returns how many of its rows are there.
  int64_t salvage(int64_t index, std::byte* to);
  /// For a row of blocks that libtiff is to decode: throws on the damage that it would not see.
  void verify_band(int64_t band);

 private:
  /// The last strip may be short, but tiles are padded.
  [[nodiscard]] int64_t rows_in(int64_t index) const;
  [[nodiscard]] int64_t bytes_of(int64_t rows) const;
  /// As much of the block as the file has.
  [[nodiscard]] ByteSpan stored(int64_t index) const;
  /// The most that the block's stored bytes could decode to.
  [[nodiscard]] int64_t most_bytes(int64_t index) const;
  /// Throws if the block is too short for its rows, before any memory is touched for them.
  void check_length(int64_t index) const;
  /// Fills up to `bytes()` bytes, or throws. Returns whether the stream has more than the block's
  /// rows.
  bool inflate(int64_t index, std::byte* to);
  void undo_prediction(std::byte* row);

  TiffFile& file_;
  bool tiled_;
  int64_t image_height_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int64_t down_ = 0;
  int64_t across_ = 0;
  int64_t planes_ = 1;
  int64_t row_bytes_ = 0;
  int64_t bytes_ = 0;
  int64_t padded_bytes_ = 0;  // Of a lone strip that is filled out to RowsPerStrip.
  int64_t expansion_ = 0;     // As in `Compression`.
  int samples_;               // For each pixel of one plane.
  int bits_;
  uint16_t compression_;
  uint16_t predictor_ = PREDICTOR_NONE;
  std::optional<Inflater> inflater_;  // If the blocks are deflated.
  bool needs_libtiff_ = true;
  std::vector<std::byte> spare_;
};

}  // namespace pixlane::detail
