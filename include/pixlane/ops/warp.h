// Rotations, and affine and perspective warps. As in Pillow, x runs right and y down, and pixel i
// covers the coordinates from i to i + 1.
#pragma once

#include "pixlane/ops/geometry.h"
#include "pixlane/parameters.h"

namespace pixlane {
namespace detail {

template <class Operator>
constexpr auto warp_filter_field() {
  return Field{"filter", &Operator::filter, Use::kOptional, "The interpolation.",
               only(Filter::kNearest, Filter::kBilinear, Filter::kBicubic)};
}
template <class Operator>
constexpr auto expand_field() {
  return Field{"expand", &Operator::expand, Use::kOptional,
               "Enlarge the result to hold the whole image."};
}

}  // namespace detail

struct Rotate {
  double angle_degrees = 0;
  Filter filter = Filter::kNearest;
  bool expand = false;
  PerChannel fill = 0;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "rotate",
        Role::kFunction,
        "Turn about the centre.",
        Field{"angle_degrees", &Rotate::angle_degrees, Use::kRequired, "The angle, anticlockwise."},
        warp_filter_field<Rotate>(),
        expand_field<Rotate>(),
        fill_field<Rotate>(),
        alpha_field<Rotate>()};
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Rotate&) const = default;
};

struct Affine {
  Numbers matrix{};
  std::optional<Size> size{};
  Filter filter = Filter::kNearest;
  PerChannel fill = 0;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "affine",
        Role::kFunction,
        "Warp by an affine matrix.",
        Field{
            "matrix", &Affine::matrix, Use::kRequired,
            "From the result's (x, y, 1) to the image's: 2x3 or 3x3, or their numbers row by row.",
            only(6, 9)},
        Field{"size", &Affine::size, Use::kOptional,
              "The result's height and width, or one number for a square. The default is the "
              "image's."},
        warp_filter_field<Affine>(),
        fill_field<Affine>(),
        alpha_field<Affine>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Affine&) const = default;
};

struct Perspective {
  Numbers matrix{};
  std::optional<Size> size{};
  Filter filter = Filter::kNearest;
  PerChannel fill = 0;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"perspective",
                     Role::kFunction,
                     "Warp by a projective matrix.",
                     Field{"matrix", &Perspective::matrix, Use::kRequired,
                           "From the result's (x, y, 1) to the image's: 3x3, or its numbers row by "
                           "row. A last 1 may be left out.",
                           only(8, 9)},
                     Field{"size", &Perspective::size, Use::kOptional,
                           "The result's height and width, or one number for a square. The default "
                           "is the image's."},
                     warp_filter_field<Perspective>(),
                     fill_field<Perspective>(),
                     alpha_field<Perspective>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Perspective&) const = default;
};

}  // namespace pixlane
