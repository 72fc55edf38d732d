// How files and encoded bytes become pixels.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

/// The options of `read`, and a pipeline's optional first step.
struct Decode {
  Mode mode = Mode::kRgb;
  bool orient = true;
  bool partial = false;
  int64_t max_pixels = int64_t{1} << 28;
  bool files_only = false;
  bool on_white = false;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "decode",
        Role::kSource,
        "Say how a pipeline reads files. Its mode applies to uint8 images in memory too.",
        Field{"mode", &Decode::mode, Use::kOptional,
              "rgb, gray and rgba give uint8; native keeps the stored depth and channels; auto "
              "reads as a pipeline with no decode step does."},
        Field{"orient", &Decode::orient, Use::kOptional, "Apply the file's EXIF orientation."},
        Field{"partial", &Decode::partial, Use::kOptional,
              "Return what there is of a truncated or damaged file, rather than an error."},
        Field{"max_pixels", &Decode::max_pixels, Use::kOptional,
              "Refuse a file that declares more pixels than this."},
        Field{"files_only", &Decode::files_only, Use::kStepOnly,
              "Leave images in memory as they are."},
        Field{"on_white", &Decode::on_white, Use::kStepOnly,
              "Lay a uint8 image in memory that has alpha on white. Files are unaffected."}};
  }
  void check() const;
  bool operator==(const Decode&) const = default;
};

}  // namespace pixlane
