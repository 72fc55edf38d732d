// Making an image black and white.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <variant>

#include "pixlane/parameters.h"

namespace pixlane {

enum class ThresholdMethod : uint8_t { kOtsu, kSauvola, kMean };

/// A way to find the threshold, or the threshold itself in the image's own values.
using MethodOrLevel = std::variant<ThresholdMethod, double>;

namespace detail {
template <>
inline constexpr auto kWords<ThresholdMethod> =
    std::to_array<std::string_view>({"otsu", "sauvola", "mean"});
template <>
inline constexpr auto kWords<MethodOrLevel> = kWords<ThresholdMethod>;
}  // namespace detail

/// For example `Threshold{}`, `Threshold{128.0}` or `Threshold{ThresholdMethod::kSauvola, 51}`.
struct Threshold {
  MethodOrLevel method = ThresholdMethod::kOtsu;
  std::optional<Size> window{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "threshold", Role::kFunction,
        "Give 255 where the image's gray is above a threshold, and 0 elsewhere.",
        Field{"method", &Threshold::method, Use::kOptional,
              "How the threshold is found, or the threshold itself in the image's own values."},
        Field{"window", &Threshold::window, Use::kOptional,
              "For sauvola and mean: the odd sides, up to 1023, of the window around each pixel. "
              "Without it, sauvola takes 15 and mean the whole image."}}
        .with(kReadsNative | kReadsOnWhite | kMakesDots);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  static void annotate(detail::Annotation& result);
  bool operator==(const Threshold&) const = default;
};

}  // namespace pixlane
