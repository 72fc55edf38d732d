// How files and encoded bytes become pixels.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

/// What is done with a file's ICC profile.
enum class ColourHandling : uint8_t { kIgnore, kSrgb };

namespace detail {
template <>
inline constexpr auto kWords<ColourHandling> = std::to_array<std::string_view>({"ignore", "srgb"});
}  // namespace detail

/// The options of `read`, and a pipeline's optional first step.
struct Decode {
  Mode mode = Mode::kRgb;
  bool orient = true;
  bool partial = false;
  int64_t max_pixels = int64_t{1} << 28;
  bool files_only = false;
  bool on_white = false;
  std::optional<int64_t> page{};
  Numbers background{};
  ColourHandling colour = ColourHandling::kIgnore;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "decode",
        Role::kSource,
        "Say how a pipeline reads files. Its mode applies to uint8 images in memory too.",
        Field{"mode", &Decode::mode, Use::kOptional,
              "rgb, gray and rgba give uint8; native keeps the stored depth and channels; index "
              "gives a palette's indices or a gray file's values; auto "
              "reads as a pipeline with no decode step does."},
        Field{"orient", &Decode::orient, Use::kOptional, "Apply the file's EXIF orientation."},
        Field{"partial", &Decode::partial, Use::kOptional,
              "Return what there is of a truncated or damaged file, rather than an error."},
        Field{"max_pixels", &Decode::max_pixels, Use::kOptional,
              "Refuse a file that declares more pixels than this."},
        Field{"page", &Decode::page, Use::kKeyword,
              "The page or frame, counted from 0. Without it, a call reads the first, and a job "
              "writes every page to a TIFF."},
        Field{"background", &Decode::background, Use::kKeyword,
              "Lay what is transparent on this gray or RGB colour, whose values are from 0 to 255.",
              only(0, 1, 3)},
        Field{"colour", &Decode::colour, Use::kKeyword,
              "srgb converts the colours through the file's ICC profile. ignore leaves the stored "
              "values, which is what models were trained with."},
        Field{"files_only", &Decode::files_only, Use::kStepOnly,
              "Leave images in memory as they are."},
        Field{"on_white", &Decode::on_white, Use::kStepOnly,
              "Lay a uint8 image in memory that has alpha on white. Files are unaffected."}};
  }
  void check() const;
  bool operator==(const Decode&) const = default;
};

/// As a pipeline's first step, it reads a file with 8 bits and its own channels, and takes the
/// picture from a pyramid's smaller level if there is one.
struct Thumbnail {
  Size size{};
  ColourHandling colour = ColourHandling::kSrgb;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"thumbnail", Role::kFunction,
                     "Fit a picture in a box, upright and in sRGB. It is never enlarged.",
                     Field{"size", &Thumbnail::size, Use::kRequired,
                           "The box's height and width, or one number for a square."},
                     Field{"colour", &Thumbnail::colour, Use::kKeyword,
                           "srgb converts the colours through the file's ICC profile, and ignore "
                           "leaves them."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Thumbnail&) const = default;
};

}  // namespace pixlane
