// What a file says about its picture. A decoder fills it in, it travels with the sample's chain,
// and an encoder writes it out again.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/matrix.h"

namespace pixlane::detail {

/// What an image's first channels are. Further channels are bands of data, or alpha.
enum class ColourModel : uint8_t {
  kGray,
  kRgb,
  kCmyk,     ///< Amounts of ink, where 0 is none.
  kLab,      ///< CIELAB as ICC profiles encode it, so a and b are offset to be unsigned.
  kIndices,  ///< Places in `Metadata::palette`.
};

constexpr int channels_of(ColourModel model) {
  if (model == ColourModel::kCmyk) return 4;
  return model == ColourModel::kRgb || model == ColourModel::kLab ? 3 : 1;
}

/// The kind of number that a file stores for each value.
enum class NumberKind : uint8_t { kUnsigned, kSigned, kFloat };

/// What an image's values stand for. A decoder knows this without reading more than its header.
struct Channels {
  ColourModel model = ColourModel::kGray;
  bool has_alpha = false;  ///< Whether the last channel is alpha.
  /// The brightest level of a uint16 image. It is less than 65535 if the file declares fewer bits.
  uint32_t white = UINT16_MAX;
  /// The file's own type, such as signed with 16 bits where the image is float32. The bits are 0 if
  /// there is no file, or once a step has changed the values' range. A TIFF is written in this type
  /// if the bits are 1, 2 or 4 for gray uint8, 9 to 15 for uint16, or an integer's for float32.
  NumberKind stored_kind = NumberKind::kUnsigned;
  int stored_bits = 0;
  /// The value of pixels that hold no measurement, as in a GeoTIFF. It may be NaN.
  std::optional<double> no_data{};
  /// Whether the file's 0 is white. A decoder inverts such integers, but not what it gives as
  /// floats.
  bool counts_down = false;
  /// Whether `Metadata::palette` says how a gray image's values are shown, as ImageJ's tables do.
  bool has_display_palette = false;

  /// Gray, gray and alpha, RGB or RGBA, as most formats have them. More channels are gray bands.
  static Channels usual(int count) {
    return {count == 3 || count == 4 ? ColourModel::kRgb : ColourModel::kGray,
            count == 2 || count == 4};
  }
};

/// Where a picture lies on the earth.
struct GeoReference;
/// How a TIFF's pages form a stack, and its pixels' physical size, as OME and ImageJ describe them.
struct TiffStack;

struct Metadata {
  Channels channels{};
  /// For `ColourModel::kIndices`: RGBA, with 16 bits for each value.
  std::vector<std::array<uint16_t, 4>> palette{};

  /// Pixels to each unit, across and down; or 0.
  std::array<double, 2> resolution{};
  int unit = 2;  ///< As in TIFF: 1 for none, 2 for the inch and 3 for the centimetre.
  std::vector<std::byte> profile{};  ///< ICC.
  /// A little TIFF file, from its "II" or "MM" on.
  std::vector<std::byte> exif{};
  std::string xmp{};

  /// These two describe the file's stored pixels, and only the TIFF codec looks inside them.
  std::shared_ptr<const GeoReference> geo{};
  std::shared_ptr<const TiffStack> stack{};
  /// Takes the points of the file's stored picture to this image. Pixel i covers i to i + 1.
  Matrix from_stored = kIdentity;

  /// Records that the image's points have moved, and changes the resolution to match.
  void follow(const Matrix& moved);
  /// Returns a pixel's height divided by its width. It is 1 unless they differ by over a twentieth,
  /// as a fax's may, since resizing to whole pixels leaves smaller differences.
  [[nodiscard]] double pixel_aspect() const;
  /// Returns the pixels to each inch, across and down; or zeros if the resolution has no unit.
  [[nodiscard]] std::array<double, 2> dpi() const;
};

}  // namespace pixlane::detail
