// What the encoders of ordinary pictures share: refusing channels whose meaning their format would
// change, and settling the metadata that they write.
#pragma once

#include <string_view>

#include "core/metadata.h"
#include "pixlane/files.h"

namespace pixlane::detail {

/// What a format holds besides gray and RGB, each with or without alpha.
struct AlsoHolds {
  bool inks = false;
  bool palette = false;
};

/// Whether the image's values are places in the metadata's palette.
bool is_indexed(const Metadata& metadata, const WriteOptions& options);

/// Throws unless a file of `format` would give the image's channels the meaning that they have.
void check_meaning(std::string_view format, const Shape& shape, const Metadata& metadata,
                   const WriteOptions& options, AlsoHolds holds = {});

/// Returns the metadata for a file that stores values of `model`. It has the options' `dpi`, and
/// only a profile that suits the model.
Metadata metadata_to_write(const Metadata& metadata, ColourModel model,
                           const WriteOptions& options);

/// Rounds a resolution to whole numbers from 1 to `most`. Returns zeros if none near it keep the
/// pixels' shape.
std::array<int64_t, 2> whole_resolution(std::array<double, 2> exact, int64_t most);

/// For PNG and BMP: pixels to the metre, across and down; or zeros.
std::array<int64_t, 2> pixels_per_metre(const Metadata& metadata);
/// The reverse. Numbers that are not positive leave the metadata as it is.
void set_pixels_per_metre(int64_t across, int64_t down, Metadata& metadata);

/// For a resolution without a unit: whole numbers up to 65535 in the same ratio, or zeros if the
/// pixels are square.
std::array<int64_t, 2> aspect_of(const Metadata& metadata);

/// The greatest value of a packed uint8 or uint16 image.
uint32_t greatest_value(const ImageView& image);

/// The palette of an indexed image in 8-bit RGBA. Indices past its end get opaque black, as they do
/// when a file is read.
std::vector<std::array<uint8_t, 4>> palette_to_write(const ImageView& image,
                                                     const Metadata& metadata);
/// An entry of `Metadata::palette`, from one of 8 bits.
std::array<uint16_t, 4> widened(const std::array<uint8_t, 4>& colour);

}  // namespace pixlane::detail
