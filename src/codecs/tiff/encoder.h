// How one page's pixels are stored: its type, its strips or tiles, and their compression.
#pragma once

#include <optional>
#include <vector>

#include "codecs/codec.h"
#include "codecs/packing.h"
#include "codecs/tiff/page_form.h"

namespace pixlane::detail {

/// A strip counts as a tile that is as wide as the image. Threads may share an encoder.
class PageEncoder {
 public:
  /// Throws if the options do not suit the image.
  PageEncoder(const Shape& shape, const Channels& channels, const WriteOptions& options,
              bool in_planes);

  [[nodiscard]] const PageForm& form() const { return form_; }
  [[nodiscard]] bool is_bilevel() const { return packer_.has_value(); }
  [[nodiscard]] bool is_compressed() const { return compression_ != Compression::kNone; }
  [[nodiscard]] int64_t block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t block_count() const { return planes_ * down_ * across_; }
  /// What all the blocks take without compression, and the most that they can take with it.
  [[nodiscard]] int64_t plain_bytes() const;
  [[nodiscard]] int64_t most_bytes() const;
  /// The memory that `encode` takes for so many rows, with its result.
  [[nodiscard]] int64_t working_bytes(int64_t rows) const;

  struct Block {
    int64_t index;         ///< In the file's order.
    int64_t plain_offset;  ///< What those before it take without compression.
    ByteSpan bytes;
  };
  /// The blocks lie one after another, in `room` or else in the band itself.
  struct Blocks {
    std::vector<Block> list;
    Buffer room;
  };
  /// For packed rows from `top` on, which start and end with a row of blocks.
  [[nodiscard]] Blocks encode(int64_t top, const ImageView& band) const;

  /// Adds the tags that say how the page is stored, given where each block is.
  void add_tags(std::vector<uint64_t> offsets, std::vector<uint64_t> sizes,
                std::span<const std::array<uint16_t, 4>> palette, std::vector<Tag>& tags) const;

 private:
  struct Scratch;

  void choose_packers(const WriteOptions& options);
  [[nodiscard]] int64_t block_room() const;
  /// Whether the file holds the image's own bytes.
  [[nodiscard]] bool stores_as_is() const;
  /// Makes one row of a block, from the `count` pixels at `from`.
  void store_row(const std::byte* from, int64_t count, int64_t plane, std::byte* to,
                 Scratch& scratch) const;
  [[nodiscard]] size_t compress(ByteSpan plain, std::byte* to, Scratch& scratch) const;
  void add_colour_tags(std::span<const std::array<uint16_t, 4>> palette,
                       std::vector<Tag>& tags) const;

  Shape shape_;
  Channels channels_;
  PageForm form_;
  Compression compression_;
  int level_;
  bool is_tiled_;
  bool is_black_one_;
  bool is_lsb_first_;
  bool predicts_ = false;
  bool uses_own_deflater_ = false;     // A `level` is libdeflate's.
  std::optional<Packer> packer_;       // For black and white.
  std::optional<Packer> last_packer_;  // For a last column of tiles that is narrower.
  int64_t planes_ = 1;
  int64_t block_rows_ = 0;
  int64_t block_width_ = 0;
  int64_t row_bytes_ = 0;  // Of a block.
  int64_t down_ = 0;
  int64_t across_ = 0;
};

}  // namespace pixlane::detail
