// Halftones: pictures made of the few levels or colours that a printer or a panel has.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/parameters.h"

namespace pixlane {

enum class HalftoneMethod : uint8_t {
  kFloydSteinberg,
  kJarvis,
  kStucki,
  kAtkinson,
  kSierra,
  kBayer,
  kBlueNoise,
  kClustered,
  kStructureAware
};

namespace detail {
template <>
inline constexpr auto kWords<HalftoneMethod> =
    std::to_array<std::string_view>({"floyd_steinberg", "jarvis", "stucki", "atkinson", "sierra",
                                     "bayer", "blue_noise", "clustered", "structure_aware"});
}  // namespace detail

/// How light a device's dots make an area look.
struct Tone {
  /// Match the light that an sRGB picture stands for, instead of its numbers.
  bool linear = false;
  /// Or undo a measured response: grays that were printed, from black at 0 to white at 1, 100, 255
  /// or 65535, each with what was measured of it, in any unit.
  std::vector<std::array<double, 2>> curve{};

  /// The curve in a CSV file.
  static Tone load(const std::filesystem::path& path);
  bool operator==(const Tone&) const = default;
};

struct Halftone {
  HalftoneMethod method = HalftoneMethod::kFloydSteinberg;
  int64_t levels = 2;
  Colours palette{};
  Tone tone{};
  bool serpentine = false;
  int64_t seed = 0;
  double structure_weight = 0.0048;
  int64_t sweeps = 10;
  std::optional<double> dpi{};
  std::optional<double> lines_per_inch{};
  double angle_degrees = 45;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "halftone",
        Role::kFunction,
        "Turn the image into dots of a few grays or colours.",
        Field{"method", &Halftone::method, Use::kOptional,
              "Five kinds of error diffusion, three screens, and a search that keeps fine detail."},
        Field{"levels", &Halftone::levels, Use::kOptional,
              "How many grays, evenly spaced from 0 to 255."},
        Field{"palette", &Halftone::palette, Use::kOptional,
              "In place of levels: the device's own grays or colours."},
        Field{"tone", &Halftone::tone, Use::kOptional,
              "Match the image's numbers, match its light, or undo a measured curve."},
        Field{"serpentine", &Halftone::serpentine, Use::kOptional,
              "For error diffusion: take every other row from right to left."},
        Field{"seed", &Halftone::seed, Use::kOptional, "For blue_noise and structure_aware."},
        Field{"structure_weight", &Halftone::structure_weight, Use::kKeyword,
              "For structure_aware: more keeps more detail and less tone. 0 is direct binary "
              "search."},
        Field{"sweeps", &Halftone::sweeps, Use::kKeyword,
              "For structure_aware: how often each dot may move."},
        Field{"dpi", &Halftone::dpi, Use::kKeyword,
              "The device's dots to the inch. Without it, clustered takes print_size's, or 600."},
        Field{"lines_per_inch", &Halftone::lines_per_inch, Use::kKeyword,
              "For clustered: the screen's frequency. None is an eighth of dpi."},
        Field{"angle_degrees", &Halftone::angle_degrees, Use::kKeyword,
              "For clustered: the screen's angle, anticlockwise."}}
        .with(kReadsNative | kReadsOnWhite | kReadsShown | kMakesDots);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  void annotate(detail::Annotation& result) const;
  bool operator==(const Halftone&) const = default;
};

/// A length is a number with mm, cm, in, pt or px. An empty one is not given.
struct PrintSize {
  std::optional<double> dpi{};
  std::string paper{};
  std::string width{};
  std::string height{};
  std::string margin{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "print_size",
        Role::kFunction,
        "Resize the image to a physical size, keeping its proportions.",
        Field{"dpi", &PrintSize::dpi, Use::kOptional,
              "The device's dots to the inch. Lengths in px need none."},
        Field{"paper", &PrintSize::paper, Use::kOptional,
              "A white page to centre it on: A4, letter, A3-landscape, 100x150mm and so on."},
        Field{"width", &PrintSize::width, Use::kOptional,
              "The most that the picture may measure across, such as 100mm, 4in or 384px."},
        Field{"height", &PrintSize::height, Use::kOptional, "The same, down."},
        Field{"margin", &PrintSize::margin, Use::kOptional,
              "What is left blank at each edge of the paper."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  void annotate(detail::Annotation& result) const;
  bool operator==(const PrintSize&) const = default;
};

struct HalftoneQuality {
  double mssim = 0;      ///< The mean structural similarity, up to 1.
  double tone_psnr = 0;  ///< Of the two once they are blurred, in decibels.

  bool operator==(const HalftoneQuality&) const = default;
};

/// Compares the grays of two images of one size, at least 11x11. It runs on `device`, or by default
/// where `image` is.
HalftoneQuality halftone_quality(const ImageView& image, const ImageView& halftone,
                                 std::string_view device = {});

}  // namespace pixlane
