// A TIFF page's strips or tiles: where they lie, and their stored samples.
//
// libtiff decodes most compressions. Deflate is undone here, because libtiff accepts a stream that
// runs too long without comparing its checksum. Sound LZW goes through `lzw.h`, which is faster.
// Lossless JPEG goes through our own decoder.
// Under a budget, a strip of over 4 MiB is decoded by rows, through `strip.h`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codecs/codec.h"
#include "codecs/inflate.h"
#include "codecs/tiff/file.h"
#include "codecs/tiff/strip.h"

namespace pixlane::detail {

bool is_supported_compression(uint16_t code);

/// A strip counts as a tile that is as wide as the image.
class TiffBlocks {
 public:
  /// For the file's current page. Throws if its blocks are too large for an image of `max_pixels`,
  /// or if their compression or layout is not supported. With `partial`, a fax may have any
  /// number of bad lines.
  TiffBlocks(TiffFile& file, int64_t max_pixels, bool partial);

  /// If the strips are long, makes each row a block, where the compression allows. The blocks of
  /// each plane must then be asked for in order.
  void split_long_strips();

  [[nodiscard]] int64_t height() const { return is_split() ? 1 : height_; }
  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] int64_t bytes() const { return is_split() ? row_bytes_ : bytes_; }
  [[nodiscard]] int64_t index(int64_t plane, int64_t band, int64_t column) const {
    return is_split() ? plane * image_height_ + band : (plane * down_ + band) * across_ + column;
  }
  /// Of the file's own strips or tiles.
  [[nodiscard]] int64_t count() const { return planes_ * down_ * across_; }
  /// What decoding holds, besides the blocks that it fills.
  [[nodiscard]] Holding holding();

  /// Throws unless every block lies within the file.
  void check_present() const;
  /// Fills `bytes()` bytes with samples in this machine's byte order, or throws.
  void decode(int64_t index, std::byte* to);
  /// The same for a block that may be damaged. Returns how many of its rows are there.
  int64_t salvage(int64_t index, std::byte* to);
  /// For a row of blocks that libtiff is to decode: throws on the damage that it would not see.
  void verify_band(int64_t band);
  /// Throws on the damage that the rest of a split strip shows.
  void finish();

 private:
  /// How far one plane of a split page has been read.
  struct Cursor {
    std::unique_ptr<StripReader> reader;  // Null once the strip has failed.
    int64_t strip = -1;
    int64_t row = 0;  // The next.
  };

  [[nodiscard]] bool is_split() const { return !cursors_.empty(); }
  /// Returns false if the row is not there. `checks` has the strip before it verified.
  bool decode_row(int64_t index, std::byte* to, bool checks);
  void verify(Cursor& cursor) const;
  [[noreturn]] void fail_strip(int64_t strip) const;
  /// Reads the Predictor tag. Returns whether `undo_prediction` can do its work.
  bool read_predictor();
  /// The last strip may be short, but tiles are padded.
  [[nodiscard]] int64_t rows_in(int64_t index) const;
  [[nodiscard]] int64_t bytes_of(int64_t rows) const;
  /// As much of the block as the file has. The bytes are valid until the next call.
  [[nodiscard]] int64_t stored_size(int64_t index) const;
  ByteSpan stored(int64_t index);
  /// The most that the block's stored bytes could decode to.
  [[nodiscard]] int64_t most_bytes(int64_t index) const;
  /// Throws if the block is too short for its rows, before any memory is touched for them.
  void check_length(int64_t index) const;
  /// Fills up to `bytes()` bytes, or throws. Returns whether the stream has more than the block's
  /// rows.
  bool inflate(int64_t index, std::byte* to);
  /// Returns false if the block is not plain, sound LZW, and so is left to libtiff.
  bool expand_lzw(int64_t index, std::byte* to);
  /// Whether the blocks are lossless JPEG, which libtiff cannot decode.
  bool is_lossless();
  void decode_lossless(int64_t index, std::byte* to);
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
  int64_t expansion_ = 0;     // No stored byte decodes to more, unless this is 0.
  int samples_;               // For each pixel of one plane.
  int bits_;
  uint16_t compression_;
  uint16_t predictor_ = PREDICTOR_NONE;
  std::optional<Inflater> inflater_;  // If the blocks are deflated.
  std::optional<bool> is_lossless_;
  bool needs_libtiff_ = true;
  std::vector<std::byte> spare_;
  Buffer stored_;
  std::vector<Cursor> cursors_;  // For each plane.
};

}  // namespace pixlane::detail
