// Operators that move pixels.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {
namespace detail {

/// The `filter` and `compat` fields of every operator that resamples.
template <class Operator>
constexpr auto filter_field() {
  return Field{"filter", &Operator::filter, Use::kOptional,
               "The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's."};
}
template <class Operator>
constexpr auto resize_compat_field() {
  return Field{
      "compat", &Operator::compat, Use::kKeyword,
      "The library whose bytes are reproduced. pillow is Pillow 13, which torchvision "
      "uses on PIL images; pillow12 is Pillow 12.3.",
      only(Compat::kPillow, Compat::kPillow12, Compat::kTorchvisionTensor, Compat::kOpencv)};
}
template <class Operator>
constexpr auto antialias_field(Use use) {
  return Field{"antialias", &Operator::antialias, use,
               "If false, a bilinear or bicubic filter is not widened for shrinking. It needs "
               "compat torchvision_tensor."};
}

/// The `fill` of every operator that leaves pixels with no source.
template <class Operator>
constexpr auto fill_field() {
  return Field{"fill", &Operator::fill, Use::kOptional,
               "The value where the result has none of the image, in the image's own range."};
}

/// The `alpha` of every operator that blends pixels.
template <class Operator>
constexpr auto alpha_field() {
  return Field{"alpha", &Operator::alpha, Use::kKeyword,
               "Whether the last channel is alpha, which then weights the others. None follows the "
               "file or the PIL image; an array has alpha only if it is uint8 with four channels."};
}

}  // namespace detail

struct Resize {
  Size size{};
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;
  std::optional<bool> alpha{};
  std::optional<int64_t> max_size{};
  bool antialias = true;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"resize",
                     Role::kFunction,
                     "Resample to a new size.",
                     Field{"size", &Resize::size, Use::kRequired,
                           "Height and width, or one number for the short side."},
                     filter_field<Resize>(),
                     resize_compat_field<Resize>(),
                     alpha_field<Resize>(),
                     Field{"max_size", &Resize::max_size, Use::kAddition,
                           "With one number as size: the longest that the long side may become."},
                     antialias_field<Resize>(Use::kAddition)};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Resize&) const = default;
};

struct Crop {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"crop",
                     Role::kFunction,
                     "Cut out a rectangle, which must lie inside the image.",
                     Field{"top", &Crop::top, Use::kRequired, "The first row."},
                     Field{"left", &Crop::left, Use::kRequired, "The first column."},
                     Field{"height", &Crop::height, Use::kRequired, "The number of rows."},
                     Field{"width", &Crop::width, Use::kRequired, "The number of columns."}}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Crop&) const = default;
};

struct CenterCrop {
  Size size{};
  Rounding rounding = Rounding::kEven;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"center_crop", Role::kFunction,
                     "Cut out the middle. A smaller image is padded with zeros.",
                     Field{"size", &CenterCrop::size, Use::kRequired,
                           "Height and width, or one number for a square."},
                     Field{"rounding", &CenterCrop::rounding, Use::kOptional,
                           "How a half-pixel offset rounds: even as in torchvision, and floor or "
                           "truncate as in Hugging Face's Pillow or torchvision back end. "
                           "even_always rounds padding to even too, as PaddlePaddle does."}}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const CenterCrop&) const = default;
};

struct Flip {
  Direction direction = Direction::kHorizontal;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"flip", Role::kFunction, "Mirror the image.",
                     Field{"direction", &Flip::direction, Use::kOptional,
                           "horizontal swaps left and right; vertical swaps top and bottom."}}
        .with(kKeepsValues);
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Flip&) const = default;
};

struct Transpose {
  static constexpr auto signature() {
    using namespace detail;
    return Signature{"transpose", Role::kFunction, "Swap rows and columns."}.with(kKeepsValues);
  }
  static void lower(detail::Chain& chain);
  bool operator==(const Transpose&) const = default;
};

struct Rot90 {
  int64_t turns = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"rot90", Role::kFunction, "Turn by quarters.",
                     Field{"turns", &Rot90::turns, Use::kOptional,
                           "How many quarters, anticlockwise. Negative is clockwise."}}
        .with(kKeepsValues);
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Rot90&) const = default;
};

struct Pad {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
  Border border = Border::kConstant;
  PerChannel fill = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "pad",
        Role::kFunction,
        "Add a border.",
        Field{"top", &Pad::top, Use::kRequired, "Rows to add above."},
        Field{"bottom", &Pad::bottom, Use::kRequired, "Rows to add below."},
        Field{"left", &Pad::left, Use::kRequired, "Columns to add on the left."},
        Field{"right", &Pad::right, Use::kRequired, "Columns to add on the right."},
        Field{"border", &Pad::border, Use::kOptional,
              "What the border holds. reflect repeats the edge pixel; reflect101 does not."},
        Field{"fill", &Pad::fill, Use::kOptional,
              "The value of a constant border, in the image's own range."}}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  void annotate(detail::Annotation& result) const;
  bool operator==(const Pad&) const = default;
};

struct Letterbox {
  Size size{};
  Filter filter = Filter::kBilinear;
  PerChannel fill = 0;
  Compat compat = Compat::kPillow;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"letterbox",
                     Role::kFunction,
                     "Resize to fit, keeping the proportions, and centre on a canvas.",
                     Field{"size", &Letterbox::size, Use::kRequired,
                           "The canvas's height and width, or one number for a square."},
                     filter_field<Letterbox>(),
                     fill_field<Letterbox>(),
                     resize_compat_field<Letterbox>(),
                     alpha_field<Letterbox>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Letterbox&) const = default;
};

struct Erase {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;
  PerChannel fill = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"erase",
                     Role::kFunction,
                     "Cover a rectangle, which must start inside the image.",
                     Field{"top", &Erase::top, Use::kRequired, "The first row."},
                     Field{"left", &Erase::left, Use::kRequired, "The first column."},
                     Field{"height", &Erase::height, Use::kRequired, "The number of rows."},
                     Field{"width", &Erase::width, Use::kRequired, "The number of columns."},
                     fill_field<Erase>()}
        .with(kTakesTensors);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Erase&) const = default;
};

}  // namespace pixlane
