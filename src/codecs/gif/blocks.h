// The blocks of a GIF file (GIF89a), and the indices of its frames.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "codecs/samples.h"
#include "core/bytes.h"
#include "core/views.h"

namespace pixlane::detail {

struct GifFrame {
  Rect place;
  Extent palette;  ///< Its own, or else the file's, or else empty.
  std::optional<uint8_t> transparent;
  int disposal = 0;  ///< 2 clears the frame afterwards, and 3 puts back what was there.
  bool is_interlaced = false;
  /// Where its code size and data start. It is the file's size if the frame's header is cut short.
  int64_t codes_at = 0;
};

/// A frame's indices. A partial file may lack some rows.
class GifIndices {
 public:
  /// Returns null for a row that is missing.
  [[nodiscard]] const uint8_t* row(int64_t y) const { return rows_[y]; }

 private:
  friend class GifFile;

  Buffer indices_;
  std::vector<const uint8_t*> rows_;
};

class GifFile {
 public:
  /// Reads the screen's description.
  explicit GifFile(const ByteSource& source);

  /// Reads up to the pixels of the next frame, and passes over those of the frame before.
  std::optional<GifFrame> next_frame();
  /// Throws `DecodeError` if the indices are not all there, unless `partial`.
  GifIndices indices_of(const GifFrame& frame, bool partial);
  /// Without a palette, the indices are levels of gray.
  Palette palette_of(const GifFrame& frame);
  /// Joins the data blocks that start at `offset`, up to about `most_bytes` of them.
  std::vector<std::byte> joined_blocks(int64_t offset, int64_t most_bytes);
  /// Returns the packet of an XMP extension, which is not cut into blocks.
  std::string xmp();

  /// These are true of the blocks that `next_frame` has passed.
  [[nodiscard]] bool has_end_marker() const { return has_end_marker_; }
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }
  [[nodiscard]] bool has_stray_bytes() const { return has_stray_bytes_; }
  [[nodiscard]] int64_t profile_at() const { return profile_at_; }

  [[nodiscard]] const Rect& screen() const { return screen_; }
  [[nodiscard]] uint8_t background() const { return background_; }
  /// 0, or 64 times the pixels' width over their height, less 15.
  [[nodiscard]] int aspect() const { return aspect_; }

 private:
  /// Moves past a run of data blocks, and returns where it ends.
  int64_t after_blocks(int64_t offset);
  void read_extension(GifFrame& frame, bool& has_control);
  void read_descriptor(GifFrame& frame);

  ByteReader file_;
  Rect screen_;
  Extent palette_;
  uint8_t background_ = 0;
  int aspect_ = 0;
  int64_t position_ = 0;
  int64_t profile_at_ = 0;
  int64_t xmp_at_ = 0;
  bool is_at_codes_ = false;
  bool has_end_marker_ = false;
  bool is_cut_short_ = false;
  bool has_stray_bytes_ = false;
};

[[noreturn]] void fail_truncated_gif();

}  // namespace pixlane::detail
