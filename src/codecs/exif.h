// The little that is read from EXIF and XMP, and changed in them. Damage to either is never an
// error, because bad metadata must not cost the picture.
#pragma once

#include "core/bytes.h"
#include "core/metadata.h"

namespace pixlane::detail {

/// A decoder ignores a profile, or a block of EXIF or XMP, that is larger than this.
inline constexpr int64_t kMostMetadataBytes = int64_t{16} << 20;

/// Returns a block of EXIF data from its "II" or "MM" on, or nothing if it has no such start. The
/// block may come after any number of "Exif" prefixes.
ByteSpan without_exif_prefix(ByteSpan exif);

/// The orientation, 1 to 8, in a block of EXIF data, with or without its prefix. If the block has
/// no such tag, the orientation comes from `xmp`, as in Pillow. It is 1 if neither has one.
int exif_orientation(ByteSpan exif, std::string_view xmp = {});
/// The orientation in XMP alone, or 1.
int xmp_orientation(std::string_view xmp);

/// Sets the metadata's EXIF from a block with or without its prefix. If the metadata has no
/// resolution yet, it takes the block's.
void take_exif(ByteSpan exif, Metadata& metadata);
/// Gives the metadata's resolution to those tags of its EXIF that state one.
void update_exif_resolution(Metadata& metadata);

/// For a picture that has been turned upright, and perhaps cropped or resized. Sets the orientation
/// in EXIF and XMP to 1. Removes their pixel dimensions, and erases their thumbnails, which could
/// show what a crop removed.
void reset_orientation(Metadata& metadata);

}  // namespace pixlane::detail
