// Operators that take the least or the greatest value under a structuring element.
#pragma once

#include <array>
#include <string_view>

#include "pixlane/parameters.h"

namespace pixlane {

/// The structuring elements of OpenCV's `getStructuringElement`.
enum class ElementShape : uint8_t { kRectangle, kEllipse, kCross };

namespace detail {

template <>
inline constexpr auto kWords<ElementShape> =
    std::to_array<std::string_view>({"rectangle", "ellipse", "cross"});

/// The four operators have the same parameters.
template <class Operator>
constexpr auto morphology_signature(std::string_view name, std::string_view summary) {
  return Signature{
      name, Role::kFunction, summary,
      Field{"size", &Operator::size, Use::kRequired,
            "The structuring element's sides, up to 1023."},
      Field{"shape", &Operator::shape, Use::kOptional, "Its shape, as OpenCV draws it."}}
      .with(kKeepsValues | kPicksValues);
}

}  // namespace detail

struct Erode {
  Size size = 3;
  ElementShape shape = ElementShape::kRectangle;

  static constexpr auto signature() {
    return detail::morphology_signature<Erode>(
        "erode", "Take each channel's least value under a shape, so that dark areas grow.");
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  static void annotate(detail::Annotation& result);
  bool operator==(const Erode&) const = default;
};

struct Dilate {
  Size size = 3;
  ElementShape shape = ElementShape::kRectangle;

  static constexpr auto signature() {
    return detail::morphology_signature<Dilate>(
        "dilate", "Take each channel's greatest value under a shape, so that light areas grow.");
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  static void annotate(detail::Annotation& result);
  bool operator==(const Dilate&) const = default;
};

struct Opening {
  Size size = 3;
  ElementShape shape = ElementShape::kRectangle;

  static constexpr auto signature() {
    return detail::morphology_signature<Opening>(
        "opening", "Erode and then dilate, which removes light specks smaller than the shape.");
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  static void annotate(detail::Annotation& result);
  bool operator==(const Opening&) const = default;
};

struct Closing {
  Size size = 3;
  ElementShape shape = ElementShape::kRectangle;

  static constexpr auto signature() {
    return detail::morphology_signature<Closing>(
        "closing", "Dilate and then erode, which removes dark specks smaller than the shape.");
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  static void annotate(detail::Annotation& result);
  bool operator==(const Closing&) const = default;
};

}  // namespace pixlane
