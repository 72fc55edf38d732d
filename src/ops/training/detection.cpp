// The steps of detection and segmentation. The order of their draws must never change.
#include "pixlane/ops/detection.h"

#include <algorithm>
#include <cmath>

#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/spread.h"

namespace pixlane {

using namespace detail;

namespace {

using TrackedBox = TargetTracker::TrackedBox;

/// Rounded down, as in torchvision. Anything too long for an image stays too long.
int64_t times(int64_t length, double factor) {
  return static_cast<int64_t>(std::min(static_cast<double>(length) * factor, 2.0 * kMaxSide));
}

double over(double a, int64_t b) { return a / static_cast<double>(b); }

template <class Op>
void resize_by(const Op& op, double factor, Chain& chain) {
  const auto side = [&](int64_t length) { return std::max<int64_t>(times(length, factor), 1); };
  Resize{{side(chain.shape().height), side(chain.shape().width)}, op.filter, op.compat}.lower(
      chain);
}

bool has_centre_in(const TrackedBox& box, const Rect& rect) {
  const double x = (box.left + box.right) / 2 - static_cast<double>(rect.left);
  const double y = (box.top + box.bottom) / 2 - static_cast<double>(rect.top);
  return !box.is_lost && x > 0 && x < static_cast<double>(rect.width) && y > 0 &&
         y < static_cast<double>(rect.height);
}

/// The box's centre must be in the rectangle.
double intersection_over_union(const TrackedBox& box, const Rect& rect) {
  const auto shared = [](double low, double high, int64_t first, int64_t end) {
    return std::min(high, static_cast<double>(end)) - std::max(low, static_cast<double>(first));
  };
  const double both = shared(box.left, box.right, rect.left, rect.right()) *
                      shared(box.top, box.bottom, rect.top, rect.bottom());
  return both / ((box.right - box.left) * (box.bottom - box.top) +
                 static_cast<double>(rect.height * rect.width) - both);
}

std::optional<Rect> draw_overlapping(const RandomIoUCrop& op, const Shape& image,
                                     std::span<const TrackedBox> boxes, Random& random) {
  static constexpr std::array kUsual{0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0};
  // torchvision would go on for ever if no option can be met.
  constexpr int kMostRounds = 100;
  const auto options = op.sampler_options.empty() ? kUsual : std::span(op.sampler_options);
  for (int round = 0; round < kMostRounds; ++round) {
    const double least = options[random.below(std::ssize(options))];
    if (least >= 1) break;
    for (int64_t trial = 0; trial < op.trials; ++trial) {
      Rect rect;
      rect.width = times(image.width, random.uniform(op.min_scale, op.max_scale));
      rect.height = times(image.height, random.uniform(op.min_scale, op.max_scale));
      if (rect.height == 0 || rect.width == 0) continue;
      const double ratio = over(static_cast<double>(rect.width), rect.height);
      if (ratio < op.min_aspect_ratio || ratio > op.max_aspect_ratio) continue;
      rect.left = times(image.width - rect.width, random.uniform());
      rect.top = times(image.height - rect.height, random.uniform());
      if (std::ranges::any_of(boxes, [&](const TrackedBox& box) {
            return has_centre_in(box, rect) && intersection_over_union(box, rect) >= least;
          })) {
        return rect;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void RandomResize::check() const {
  check_pixels("min_size", min_size, 1);
  check_pixels("max_size", max_size, min_size + 1);
  Resize{max_size - 1, filter, compat}.check();
}

void RandomResize::lower(Chain& chain) const {
  Resize{min_size + chain.random().below(max_size - min_size), filter, compat}.lower(chain);
}

void RandomShortestSize::check() const {
  if (min_size.empty()) fail("min_size is empty; it must have at least one length");
  for (const double length : min_size) check_between("a length in min_size", length, 1, kMaxSide);
  if (max_size) check_pixels("max_size", *max_size, 1);
  Resize{1, filter, compat}.check();
}

void RandomShortestSize::lower(Chain& chain) const {
  const auto [shorter, longer] = std::minmax({chain.shape().height, chain.shape().width});
  double factor = over(min_size[chain.random().below(std::ssize(min_size))], shorter);
  if (max_size) factor = std::min(factor, over(static_cast<double>(*max_size), longer));
  resize_by(*this, factor, chain);
}

void ScaleJitter::check() const {
  Resize{target_size, filter, compat}.check();
  check_positive_range("scale_range", scale_range, false);
}

void ScaleJitter::lower(Chain& chain) const {
  Random random = chain.random();
  // The first number is the width, so the members' names are crossed here.
  const double fit = std::min(over(static_cast<double>(target_size.width), chain.shape().height),
                              over(static_cast<double>(target_size.height), chain.shape().width));
  resize_by(*this, fit * draw(scale_range, random), chain);
}

void RandomIoUCrop::check() const {
  check_between("max_scale", max_scale, 0, 1);
  check_between("min_scale", min_scale, 0, max_scale);
  check_positive_range("the range of aspect ratios", {min_aspect_ratio, max_aspect_ratio}, true);
  check_count("trials", trials, 1, 10'000);
}

void RandomIoUCrop::lower(Chain& chain) const {
  if (!chain.tracker() || !chain.tracker()->has_boxes()) fail("it needs the sample's boxes");
  Random random = chain.random();
  const std::span<TrackedBox> boxes = chain.tracker()->boxes();
  const std::optional<Rect> rect = draw_overlapping(*this, chain.shape(), boxes, random);
  if (!rect) return;
  for (TrackedBox& box : boxes) {
    if (!has_centre_in(box, *rect)) box = {0, 0, 0, 0, box.position, true};
  }
  chain.cut({*rect});
}

void RandomZoomOut::check() const {
  check_positive_range("side_range", side_range, false);
  check_between("the least of side_range", side_range.low, 1, kMaxSide);
  check_probability(p);
}

void RandomZoomOut::lower(Chain& chain) const {
  fill_bytes("fill", fill, chain);  // One that does not suit fails every sample, rather than some.
  Random random = chain.random();
  if (random.uniform() >= p) return;
  const double factor = draw(side_range, random);
  const int64_t columns = times(chain.shape().width, factor) - chain.shape().width;
  const int64_t rows = times(chain.shape().height, factor) - chain.shape().height;
  const int64_t left = times(columns, random.uniform());
  const int64_t top = times(rows, random.uniform());
  Pad{top, rows - top, left, columns - left, Border::kConstant, fill}.lower(chain);
}

void PadIfSmaller::check() const { check_size(size); }

void PadIfSmaller::lower(Chain& chain) const {
  fill_bytes("fill", fill, chain);
  const int64_t rows = std::max<int64_t>(size.height - chain.shape().height, 0);
  const int64_t columns = std::max<int64_t>(size.width - chain.shape().width, 0);
  if (rows + columns > 0) Pad{0, rows, 0, columns, Border::kConstant, fill}.lower(chain);
}

void FixedSizeCrop::check() const { check_size(size); }

void FixedSizeCrop::lower(Chain& chain) const {
  const Shape input = chain.shape();
  const int64_t height = std::min(input.height, size.height);
  const int64_t width = std::min(input.width, size.width);
  const double along = chain.random().uniform();
  chain.cut(
      {{times(input.height - height, along), times(input.width - width, along), height, width}});
  PadIfSmaller{size, fill}.lower(chain);
}

void MaskOptions::lower(Chain& chain) const {
  if (chain.tracker()) chain.tracker()->set_mask_options(*this);
}

void SanitizeBoundingBoxes::check() const {
  check_not_negative("min_size", min_size);
  check_not_negative("min_area", min_area);
}

void SanitizeBoundingBoxes::lower(Chain& chain) const {
  if (chain.tracker()) chain.tracker()->sanitize(*this);
}

}  // namespace pixlane
