// A page as the tags that describe it see it, before and after the steps.
#pragma once

#include "codecs/tiff/directory.h"
#include "core/metadata.h"

namespace pixlane::detail {

struct PageForm {
  int64_t height = 0;
  int64_t width = 0;
  int64_t samples = 1;
  NumberKind kind = NumberKind::kUnsigned;
  int64_t bits = 8;
  bool is_planar = false;    ///< Whether it has several samples, each in a plane of its own.
  bool counts_down = false;  ///< Whether 0 is white, so that a decoder inverts its integers.

  static PageForm of(const TiffDirectory& tags) {
    const int64_t samples = tags.integer(TIFFTAG_SAMPLESPERPIXEL, 1);
    const int64_t format = tags.integer(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    const NumberKind whole =
        format == SAMPLEFORMAT_INT ? NumberKind::kSigned : NumberKind::kUnsigned;
    return {tags.integer(TIFFTAG_IMAGELENGTH, 0),
            tags.integer(TIFFTAG_IMAGEWIDTH, 0),
            samples,
            format == SAMPLEFORMAT_IEEEFP ? NumberKind::kFloat : whole,
            tags.integer(TIFFTAG_BITSPERSAMPLE, 1),
            samples > 1 && tags.integer(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE,
            tags.integer(TIFFTAG_PHOTOMETRIC, 1) == PHOTOMETRIC_MINISWHITE};
  }
  bool operator==(const PageForm&) const = default;
};

/// What has become of a stored page.
struct PageChange {
  PageForm before;
  PageForm after;
  Matrix moved = kIdentity;  ///< As `Metadata::from_stored`.
  /// Whether each value still measures what it did, in the same unit.
  bool values_hold = false;

  static PageChange of(const PageForm& before, const PageForm& after, const Metadata& metadata) {
    const bool is_same_type = before.kind == after.kind &&
                              (before.bits == after.bits || after.kind == NumberKind::kFloat);
    return {before, after, metadata.from_stored,
            metadata.channels.stored_bits != 0 && before.samples == after.samples && is_same_type &&
                before.counts_down == after.counts_down};
  }

  [[nodiscard]] bool is_affine() const { return moved[6] == 0 && moved[7] == 0; }
  [[nodiscard]] bool keeps_axes() const { return is_affine() && moved[1] == 0 && moved[3] == 0; }
  [[nodiscard]] bool swaps_axes() const { return is_affine() && moved[0] == 0 && moved[4] == 0; }
  [[nodiscard]] bool keeps_places() const {
    return moved == kIdentity && before.height == after.height && before.width == after.width;
  }
  /// Where a point has gone, if the change `is_affine`.
  [[nodiscard]] std::array<double, 2> point(double x, double y) const {
    return {(moved[0] * x + moved[1] * y + moved[2]) / moved[8],
            (moved[3] * x + moved[4] * y + moved[5]) / moved[8]};
  }
  /// A pixel's new width and height, given its old ones. They are 0 if pixels differ in size.
  [[nodiscard]] std::array<double, 2> pixel_size(double width, double height) const {
    Metadata scale{.resolution = {1 / width, 1 / height}};
    scale.follow(moved);
    if (scale.resolution[0] == 0) return {};
    return {1 / scale.resolution[0], 1 / scale.resolution[1]};
  }
  bool operator==(const PageChange&) const = default;
};

}  // namespace pixlane::detail
