// The boxes of a HEIF file (ISO/IEC 23008-12), which AVIF shares with HEIC. The libraries read the
// pixels. This reads only what some of their versions do not tell.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/bytes.h"

namespace pixlane::detail {

/// The orientation, as an EXIF code, after a further irot or imir box with this value.
int after_rotation(int orientation, int quarter_turns);
int after_mirror(int orientation, int axis);

struct HeifItem {
  int orientation = 1;
  bool is_cropped = false;
  bool is_gray_hevc = false;
  bool is_picture = false;   ///< As against metadata, and pictures that are hidden.
  bool is_part = false;      ///< A tile, a thumbnail, an alpha plane or an alternative.
  bool is_tone_map = false;  ///< The HDR picture that a gain map makes of another.
};

/// Bytes that stand in for as many of a file's own.
struct Patch {
  int64_t offset = 0;
  std::string bytes;
};

/// Never throws for damage, which is left to the libraries to find.
class HeifBoxes {
 public:
  explicit HeifBoxes(const ByteSource& source);

  /// Whether the file ends within a box that pictures need.
  [[nodiscard]] bool is_truncated() const { return is_truncated_; }
  [[nodiscard]] bool has_tracks() const { return has_tracks_; }
  /// How many still pictures stand on their own.
  [[nodiscard]] int64_t pictures() const;
  [[nodiscard]] HeifItem item(uint32_t id) const;
  /// Returns the box of references without any that are from or to a tone map, or no bytes if the
  /// file has no tone map.
  [[nodiscard]] Patch references_without_tone_maps() const;

 private:
  void read_meta(ByteSpan meta, int64_t offset);
  void read_item_types(ByteSpan iinf);
  void read_references(ByteSpan iref);
  void read_groups(ByteSpan grpl);
  void read_properties(ByteSpan iprp);

  std::map<uint32_t, HeifItem> items_;
  Patch references_;  // The data of the iref box.
  bool is_truncated_ = false;
  bool has_tracks_ = false;
};

}  // namespace pixlane::detail
