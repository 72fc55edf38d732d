// The steps of detection and segmentation, with the parameters and distributions of torchvision.
#pragma once

#include <vector>

#include "pixlane/ops/geometry.h"
#include "pixlane/parameters.h"

namespace pixlane {

struct RandomResize {
  int64_t min_size = 0;
  int64_t max_size = 0;
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_resize",
        Role::kRandom,
        "Resize the short side to a random length.",
        Field{"min_size", &RandomResize::min_size, Use::kRequired, "The least length."},
        Field{"max_size", &RandomResize::max_size, Use::kRequired,
              "One more than the greatest length."},
        filter_field<RandomResize>(),
        resize_compat_field<RandomResize>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomResize&) const = default;
};

struct RandomShortestSize {
  std::vector<double> min_size{};
  std::optional<int64_t> max_size{};
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_shortest_size",
                     Role::kRandom,
                     "Resize the short side to one of some lengths.",
                     Field{"min_size", &RandomShortestSize::min_size, Use::kRequired,
                           "The lengths to choose from."},
                     Field{"max_size", &RandomShortestSize::max_size, Use::kOptional,
                           "The longest that the long side may become."},
                     filter_field<RandomShortestSize>(),
                     resize_compat_field<RandomShortestSize>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomShortestSize&) const = default;
};

struct ScaleJitter {
  Size target_size{};
  Range scale_range = {0.1, 2.0};
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"scale_jitter",
                     Role::kRandom,
                     "Resize to a random multiple of the size that fits a target.",
                     Field{"target_size", &ScaleJitter::target_size, Use::kRequired,
                           "The target's width and then its height, as torchvision uses them."},
                     Field{"scale_range", &ScaleJitter::scale_range, Use::kOptional,
                           "The least and greatest multiple."},
                     filter_field<ScaleJitter>(),
                     resize_compat_field<ScaleJitter>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const ScaleJitter&) const = default;
};

struct RandomIoUCrop {
  double min_scale = 0.3;
  double max_scale = 1.0;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2.0;
  std::vector<double> sampler_options{};
  int64_t trials = 40;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_iou_crop",
        Role::kRandom,
        "Cut out a random rectangle that overlaps a box, and drop boxes centred outside it.",
        Field{"min_scale", &RandomIoUCrop::min_scale, Use::kOptional,
              "The least share of each side."},
        Field{"max_scale", &RandomIoUCrop::max_scale, Use::kOptional,
              "The greatest share of each side."},
        Field{"min_aspect_ratio", &RandomIoUCrop::min_aspect_ratio, Use::kOptional,
              "The least width over height."},
        Field{"max_aspect_ratio", &RandomIoUCrop::max_aspect_ratio, Use::kOptional,
              "The greatest width over height."},
        Field{"sampler_options", &RandomIoUCrop::sampler_options, Use::kOptional,
              "The least overlaps to choose from, as intersection over union. 1 leaves the image "
              "whole. None is 0, 0.1, 0.3, 0.5, 0.7, 0.9 and 1."},
        Field{"trials", &RandomIoUCrop::trials, Use::kOptional,
              "How many rectangles to try before choosing another overlap."}}
        .with(kKeepsValues | kForTargets);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomIoUCrop&) const = default;
};

struct RandomZoomOut {
  PerChannel fill = 0;
  Range side_range = {1.0, 4.0};
  double p = 0.5;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_zoom_out",
        Role::kRandom,
        "Put the image at a random place on a larger canvas.",
        fill_field<RandomZoomOut>(),
        Field{"side_range", &RandomZoomOut::side_range, Use::kOptional,
              "The least and greatest multiple of the image's sides."},
        Field{"p", &RandomZoomOut::p, Use::kOptional, "The probability that a sample is changed."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomZoomOut&) const = default;
};

struct PadIfSmaller {
  Size size{};
  PerChannel fill = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"pad_if_smaller", Role::kStep,
                     "Add a border below and on the right, up to a size.",
                     Field{"size", &PadIfSmaller::size, Use::kRequired,
                           "The least height and width, or one number for both."},
                     fill_field<PadIfSmaller>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const PadIfSmaller&) const = default;
};

struct FixedSizeCrop {
  Size size{};
  PerChannel fill = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"fixed_size_crop", Role::kRandom,
                     "Cut a larger image at random along its diagonal, and pad a smaller one.",
                     Field{"size", &FixedSizeCrop::size, Use::kRequired,
                           "Height and width, or one number for a square."},
                     fill_field<FixedSizeCrop>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const FixedSizeCrop&) const = default;
};

struct MaskOptions {
  int64_t fill = 0;
  std::optional<Compat> compat{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "mask_options", Role::kStep,
        "Say how the later steps move masks. It does not change the image.",
        Field{"fill", &MaskOptions::fill, Use::kOptional,
              "What a mask gets where the image gets a fill, such as 255 for pixels to ignore."},
        Field{"compat", &MaskOptions::compat, Use::kKeyword,
              "The library whose nearest pixels a resize takes. None is torchvision's, unless the "
              "image is resized with filter nearest: the mask then takes the same pixels as the "
              "image.",
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv)}}
        .with(kKeepsValues | kTakesTensors | kForTargets);
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const MaskOptions&) const = default;
};

struct SanitizeBoundingBoxes {
  double min_size = 1;
  double min_area = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"sanitize_bounding_boxes", Role::kStep,
                     "Drop the boxes that are too small or reach outside the image. It does not "
                     "change the image.",
                     Field{"min_size", &SanitizeBoundingBoxes::min_size, Use::kOptional,
                           "The least height and width of a box, in pixels."},
                     Field{"min_area", &SanitizeBoundingBoxes::min_area, Use::kOptional,
                           "The least area of a box."}}
        .with(kKeepsValues | kTakesTensors | kForTargets);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const SanitizeBoundingBoxes&) const = default;
};

}  // namespace pixlane
