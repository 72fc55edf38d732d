// While an image's size is known, lowering a step gives its exact result. The rules in this file
// serve where lowering cannot: when the size is unknown, and for random steps.
#include "ops/inference.h"

#include "ops/checks.h"
#include "ops/lengths.h"
#include "ops/registry.h"
#include "pixlane/operators.h"
#include "stages/enhance/counts.h"
#include "stages/lbp/circle.h"

namespace pixlane::detail {
namespace {

Shape with_size(Shape shape, const Size& size) {
  shape.height = size.height;
  shape.width = size.width;
  return shape;
}

Shape gray(Shape shape, DType dtype) { return {shape.height, shape.width, 1, dtype, Layout::kHw}; }

Shape vector_of(int64_t length, DType dtype) { return {1, length, 1, dtype, Layout::kVector}; }

/// These operators make their result the size that they are given. Most others keep the shape.
template <class Op>
Shape result_of(const Op& op, const Shape& image) {
  if constexpr (std::is_same_v<Op, CenterCrop> || std::is_same_v<Op, Letterbox> ||
                std::is_same_v<Op, RandomCrop> || std::is_same_v<Op, RandomResizedCrop> ||
                std::is_same_v<Op, FixedSizeCrop>) {
    return with_size(image, op.size);
  } else if constexpr (std::is_same_v<Op, RandomResize> || std::is_same_v<Op, RandomShortestSize> ||
                       std::is_same_v<Op, ScaleJitter> || std::is_same_v<Op, RandomIoUCrop> ||
                       std::is_same_v<Op, RandomZoomOut> || std::is_same_v<Op, ResizeByRule> ||
                       std::is_same_v<Op, CenterCropShare> || std::is_same_v<Op, PadToMultiple>) {
    return with_size(image, {kUnknownSide, kUnknownSide});
  } else if constexpr ((Op::signature().traits & (kMakesViews | kCallsBack | kOnBatch)) != 0) {
    fail("{} needs a pipeline's call, its batch or a loader", Op::signature().name);
  } else if constexpr (std::is_same_v<Op, Affine> || std::is_same_v<Op, Perspective>) {
    return op.size ? with_size(image, *op.size) : image;
  } else {
    return image;
  }
}

/// What is known of a result that has one shape or the other.
Shape either(const Shape& a, const Shape& b) {
  if (with_size(a, {}) != with_size(b, {})) {
    fail("the steps give some results other channels than others, so they have no common shape");
  }
  return a == b ? a : with_size(a, {kUnknownSide, kUnknownSide});
}

/// The result of any number of the steps, in any order.
Shape after_any_of(std::span<const Step> steps, Shape image) {
  for (const Step& step : steps) image = either(image, infer_shape({&step, 1}, image));
  return image;
}

Shape result_of(const RandomApply& op, const Shape& image) {
  const Shape applied = infer_shape(op.steps, image);
  return op.p == 1 ? applied : either(image, applied);
}

Shape result_of(const RandomChoice& op, const Shape& image) {
  if (op.count != 1) return after_any_of(op.steps, image);
  std::optional<Shape> result;
  for (const Step& step : op.steps) {
    const Shape own = infer_shape({&step, 1}, image);
    result = either(result.value_or(own), own);
  }
  return result.value_or(image);
}

Shape result_of(const RandomOrder& op, const Shape& image) { return after_any_of(op.steps, image); }

Shape result_of(const Resize& op, const Shape& image) {
  return op.size.single ? image : with_size(image, op.size);
}

Shape result_of(const Crop& op, const Shape& image) {
  return with_size(image, {op.height, op.width});
}

Shape result_of(const RandomRotation& op, const Shape& image) {
  return op.expand ? with_size(image, {kUnknownSide, kUnknownSide}) : image;
}

Shape result_of(const PrintSize& op, const Shape& image) {
  return op.paper.empty() ? image : with_size(image, pixels_of_paper(op.paper, op.dpi));
}

Shape result_of(const Grayscale& op, const Shape& image) {
  return op.channels == 1 ? gray(image, image.dtype)
                          : Shape{image.height, image.width, 3, image.dtype};
}

Shape result_of(const ToTensor& op, const Shape& image) {
  check_channels("mean", op.mean, image.channels);
  check_channels("std", op.std, image.channels);
  return {image.height, image.width, image.channels, op.dtype, op.layout};
}

Shape result_of(const Halftone& op, const Shape& image) {
  const bool has_colour =
      std::ranges::any_of(op.palette.entries, [](const auto& entry) { return entry.size() == 3; });
  return has_colour ? Shape{image.height, image.width, 3} : gray(image, DType::kUint8);
}

Shape result_of(const Threshold& /*op*/, const Shape& image) { return gray(image, DType::kUint8); }

Shape result_of(const Lbp& op, const Shape& image) {
  return gray(image, code_type(static_cast<int>(op.points), op.method));
}

Shape result_of(const LbpHistogram& op, const Shape& /*image*/) {
  int64_t bins = 0;
  for (const LbpScale& scale : op.scales) {
    bins += bins_of(static_cast<int>(scale.points), op.method);
  }
  return vector_of(bins * op.grid.height * op.grid.width, DType::kFloat32);
}

Shape result_of(const Histogram& /*op*/, const Shape& image) {
  if (image.layout == Layout::kHw) return vector_of(levels_of(image.dtype), DType::kInt64);
  return gray({image.channels, levels_of(image.dtype)}, DType::kInt64);
}

Shape result_of(const Sharpness& op, const Shape& image) {
  return op.grid ? gray(with_size(image, *op.grid), DType::kFloat64)
                 : Shape{1, 1, 1, DType::kFloat64, Layout::kScalar};
}

Shape result_of(const Integral& op, Shape image) {
  image.dtype = op.dtype.value_or(image.dtype == DType::kFloat32 ? DType::kFloat64 : DType::kInt64);
  return image;
}

Shape result_of(const Scan& /*op*/, const Shape& image) {
  return vector_of(kUnknownSide, image.dtype == DType::kFloat32 ? image.dtype : DType::kInt64);
}

template <class... Op>
Shape by_rule(const Step& step, const Shape& image, OperatorList<Op...> /*all*/) {
  constexpr std::array kRules{+[](const Step& held, const Shape& shape) {
    return result_of(*held.get_if<Op>(), shape);
  }...};
  return kRules[step.index()](step, image);
}

}  // namespace

Shape infer_shape(std::span<const Step> steps, Shape image) {
  for (const Step& step : steps) {
    const Operator& op = operator_of(step);
    if (has_known_size(image) && op.role != Role::kRandom && (op.traits & kMakesViews) == 0) {
      Chain chain(image);
      lower(step, chain);
      image = chain.shape();
    } else {
      image = by_rule(step, image, Operators());
    }
  }
  return image;
}

}  // namespace pixlane::detail
