// A step of a pipeline, which can hold any operator.
#pragma once

#include <any>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace pixlane {
namespace detail {

template <class... Operators>
struct OperatorList {
  static constexpr size_t kCount = sizeof...(Operators);

  /// Returns `kCount` for a type that is not in the list.
  template <class Wanted>
  static consteval size_t index_of() {
    size_t index = 0;
    static_cast<void>(((std::is_same_v<Wanted, Operators> || (++index, false)) || ...));
    return index;
  }
};

}  // namespace detail

// NOLINTBEGIN(bugprone-forward-declaration-namespace): a JPEG has a `Scan` too.
/// Being listed here gives an operator a place in recipes, the command line and Python.
using Operators = detail::OperatorList<
    struct Decode, struct Thumbnail, struct Resize, struct Crop, struct CenterCrop, struct Flip,
    struct Transpose, struct Rot90, struct Pad, struct Letterbox, struct Erase, struct Rotate,
    struct Affine, struct Perspective, struct Grayscale, struct AdjustBrightness,
    struct AdjustContrast, struct AdjustSaturation, struct AdjustHue, struct AdjustGamma,
    struct ToTensor, struct RandomResizedCrop, struct RandomCrop, struct RandomHorizontalFlip,
    struct RandomVerticalFlip, struct ColorJitter, struct RandomGrayscale, struct RandomRotation,
    struct RandomAffine, struct RandomPerspective, struct RandomErasing, struct Filter2D,
    struct SeparableFilter, struct GaussianBlur, struct BoxBlur, struct Median, struct Histogram,
    struct Equalize, struct Clahe, struct LocalEnhance, struct Sharpness, struct Integral,
    struct Scan, struct Lbp, struct LbpHistogram, struct Halftone, struct PrintSize,
    struct Threshold, struct Erode, struct Dilate, struct Opening, struct Closing, struct Invert,
    struct Posterize, struct Solarize, struct Autocontrast, struct AdjustSharpness,
    struct RandomApply, struct RandomChoice, struct RandomOrder, struct Views, struct Lambda,
    struct RandAugment, struct TrivialAugmentWide, struct AutoAugment, struct AugmentOp,
    struct RandomGaussianBlur, struct RandomPhotometricDistort, struct RandomResize,
    struct RandomShortestSize, struct ScaleJitter, struct RandomIoUCrop, struct RandomZoomOut,
    struct PadIfSmaller, struct FixedSizeCrop, struct MaskOptions, struct SanitizeBoundingBoxes,
    struct MixUp, struct CutMix, struct PadBatch, struct ResizeByRule, struct CenterCropShare,
    struct PadToMultiple, struct SwapRedBlue, struct Tiles, struct Patches, struct Outputs>;
// NOLINTEND(bugprone-forward-declaration-namespace)

/// Any operator converts to a step: `std::vector<Step>{Resize{256}, ToTensor{}}`.
class Step {
 public:
  /// The default is `Decode{}`.
  Step();
  template <class Operator>
    requires(Operators::index_of<Operator>() < Operators::kCount)
  Step(Operator op) : index_(Operators::index_of<Operator>()), operator_(std::move(op)) {}

  /// The operator's position in `Operators`.
  [[nodiscard]] size_t index() const { return index_; }

  /// Returns the operator, or null if the step holds an operator of another type.
  template <class Operator>
  [[nodiscard]] const Operator* get_if() const {
    return index_ == Operators::index_of<Operator>() ? std::any_cast<Operator>(&operator_)
                                                     : nullptr;
  }
  template <class Operator>
  [[nodiscard]] Operator* get_if() {
    return const_cast<Operator*>(std::as_const(*this).template get_if<Operator>());
  }

  bool operator==(const Step& other) const;

 private:
  size_t index_;
  std::any operator_;
};

}  // namespace pixlane
