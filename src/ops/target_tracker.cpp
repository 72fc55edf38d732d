#include "ops/target_tracker.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/chain.h"
#include "stages/copy/pad.h"
#include "stages/resample/resample.h"
#include "stages/warp/warp.h"

namespace pixlane::detail {
namespace {

using TrackedBox = TargetTracker::TrackedBox;

/// In pixels: more than the rounding of a box's float32 coordinates, and less than anyone means.
constexpr double kRoundingSlack = 1e-3;

void check_targets(const Targets& targets) {
  const std::span<const Box> boxes =
      targets.boxes ? std::span<const Box>(*targets.boxes) : std::span<const Box>();
  const int64_t count = std::ssize(boxes);
  for (int64_t i = 0; i < count; ++i) {
    const auto [left, top, right, bottom] = boxes[i];
    const bool is_finite = std::isfinite(left + top + right + bottom);
    if (is_finite && left <= right && top <= bottom) continue;
    fail("box {} is ({}, {}, {}, {}) for left, top, right and bottom; {}", i, left, top, right,
         bottom, is_finite ? "its width or height is negative" : "they must be finite");
  }
  if (targets.boxes && targets.labels && std::ssize(*targets.labels) != count) {
    fail("there are {} labels for {} boxes", targets.labels->size(), count);
  }
  const int64_t points = std::ssize(targets.keypoints);
  if (const int64_t each = targets.keypoints_per_box;
      each != 0 && (each < 0 || points % each != 0 || points / each != count)) {
    fail("there are {} keypoints, which is not {} for each of {} boxes", points, each, count);
  }
}

void check_drawn_size(const Size& drawn, const Size& image) {
  if (drawn.height == image.height && drawn.width == image.width) return;
  const bool is_turned = drawn.height == image.width && drawn.width == image.height;
  fail("it is {}x{}, but its boxes are for {}x{}{}", image.height, image.width, drawn.height,
       drawn.width, is_turned ? "; if EXIF turns it, try the other value of Decode's orient" : "");
}

double divisor_at(const Matrix& m, double x, double y) { return m[6] * x + m[7] * y + m[8]; }

std::array<double, 2> point_under(const Matrix& m, double x, double y) {
  const double w = divisor_at(m, x, y);
  return {(m[0] * x + m[1] * y + m[2]) / w, (m[3] * x + m[4] * y + m[5]) / w};
}

/// Makes the box the least one that holds its four corners.
void move_box(const Matrix& by, TrackedBox& box) {
  const TrackedBox old = box;
  box.left = box.top = HUGE_VAL;
  box.right = box.bottom = -HUGE_VAL;
  for (const double y : {old.top, old.bottom}) {
    for (const double x : {old.left, old.right}) {
      if (!(divisor_at(by, x, y) * divisor_at(by, old.left, old.top) > 0)) {
        fail("the warp takes box {} to no finite rectangle", box.position);
      }
      const auto [to_x, to_y] = point_under(by, x, y);
      box.left = std::min(box.left, to_x);
      box.right = std::max(box.right, to_x);
      box.top = std::min(box.top, to_y);
      box.bottom = std::max(box.bottom, to_y);
    }
  }
}

void clip_box(const Size& size, TrackedBox& box) {
  for (double* x : {&box.left, &box.right}) {
    *x = std::clamp(*x, 0.0, static_cast<double>(size.width));
  }
  for (double* y : {&box.top, &box.bottom}) {
    *y = std::clamp(*y, 0.0, static_cast<double>(size.height));
  }
  box.is_lost |= !box.has_area();
}

std::vector<std::byte> mask_value(double value, DType dtype) {
  std::vector<std::byte> bytes(size_of(dtype));
  if (dtype == DType::kFloat32) {
    const auto number = static_cast<float>(value);
    std::memcpy(bytes.data(), &number, sizeof(number));
    return bytes;
  }
  const bool is_signed = is_signed_integer(dtype);
  const int bits = dtype == DType::kBool ? 1 : 8 * static_cast<int>(bytes.size());
  const double end = std::ldexp(1, is_signed ? bits - 1 : bits);
  if (value != std::floor(value) || value >= end || value < (is_signed ? -end : 0)) {
    fail("the fill is {}, which a mask of {} cannot hold", value, word(dtype));
  }
  const uint64_t whole = is_signed ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  std::memcpy(bytes.data(), &whole, bytes.size());  // The low bytes come first.
  return bytes;
}

}  // namespace

TargetTracker::TargetTracker(const Size& source) : source_(source), size_(source) {}

TargetTracker::TargetTracker(const Targets& targets, const Size& source)
    : targets_(&targets), source_(source), size_(source) {
  check_targets(targets);
  if (targets.size) check_drawn_size(*targets.size, source);
  for (const Box& box : targets.boxes.value_or(std::vector<Box>())) {
    TrackedBox& tracked = boxes_.emplace_back(
        TrackedBox{box.left, box.top, box.right, box.bottom, std::ssize(boxes_)});
    if (targets.drops_lost_boxes) clip_box(source, tracked);
  }
  for (const auto& [x, y, visible] : targets.keypoints) {
    // A whole number is that pixel's, and must stay inside it through flips.
    points_.push_back({{x, y}, x + kRoundingSlack, y + kRoundingSlack, visible});
  }
}

void TargetTracker::move(const Matrix& by, const Size& size, bool clips) {
  size_ = size;
  for (TrackedBox& box : boxes_) {
    box.is_lost |= !box.has_area();
    move_box(by, box);
    if (clips) clip_box(size, box);
  }
  for (TrackedPoint& point : points_) {
    point.reported = point_under(by, point.reported[0], point.reported[1]);
    const auto [x, y] = point_under(by, point.x, point.y);
    point.x = x;
    point.y = y;
    point.visible &= !clips || (x >= 0 && x <= static_cast<double>(size.width) && y >= 0 &&
                                y <= static_cast<double>(size.height));
  }
}

PerChannel TargetTracker::fill_for(const PerChannel& own) const {
  return targets_ != nullptr ? PerChannel(static_cast<double>(options_.fill)) : own;
}

void TargetTracker::cut(const Cut& cut) {
  record_.emplace_back(cut);
  const Shape result = cut.shape({});
  move(cut.matrix(), {result.height, result.width}, cut.is_crop());
  if (cut.transpose || cut.flip_x == cut.flip_y) return;
  for (TrackedPoint& point : points_) point.reported[cut.flip_x ? 0 : 1] -= 1;
}

void TargetTracker::resize(const Size& size, Compat nearest) {
  if (targets_ != nullptr) nearest = options_.compat.value_or(nearest);
  record_.emplace_back(Resizing{size, nearest});
  const auto ratio = [](int64_t to, int64_t from) {
    return static_cast<double>(to) / static_cast<double>(from);
  };
  move({ratio(size.width, size_.width), 0, 0, 0, ratio(size.height, size_.height), 0, 0, 0, 1},
       size, false);
}

void TargetTracker::pad(const Rect& canvas, Border border, const PerChannel& fill) {
  record_.emplace_back(Padding{canvas, border, border == Border::kConstant ? fill_for(fill) : 0});
  move(Cut{canvas}.matrix(), {canvas.height, canvas.width}, true);
}

void TargetTracker::warp(const Size& size, const Matrix& to_input, bool is_affine,
                         const PerChannel& fill) {
  record_.emplace_back(Warping{size, to_input, is_affine, fill_for(fill)});
  move(inverse(to_input), size, true);
}

void TargetTracker::sanitize(const SanitizeBoundingBoxes& rule) {
  std::erase_if(boxes_, [&](const TrackedBox& box) {
    const double width = box.right - box.left + kRoundingSlack;
    const double height = box.bottom - box.top + kRoundingSlack;
    const double outside =
        std::max({-box.left, -box.top, box.right - static_cast<double>(size_.width),
                  box.bottom - static_cast<double>(size_.height)});
    return box.is_lost || std::min(width, height) < rule.min_size ||
           width * height < rule.min_area || outside > kRoundingSlack;
  });
  for (TrackedBox& box : boxes_) clip_box(size_, box);
}

MovedTargets TargetTracker::moved() const {
  MovedTargets result;
  const auto add_points = [&](int64_t first, int64_t count) {
    for (const TrackedPoint& point : std::span(points_).subspan(first, count)) {
      result.keypoints.push_back({static_cast<float>(point.reported[0]),
                                  static_cast<float>(point.reported[1]), point.visible});
    }
  };
  for (TrackedBox box : boxes_) {
    if (targets_->drops_lost_boxes) clip_box(size_, box);
    const Box rounded{static_cast<float>(box.left), static_cast<float>(box.top),
                      static_cast<float>(box.right), static_cast<float>(box.bottom)};
    const bool has_area = rounded.right > rounded.left && rounded.bottom > rounded.top;
    if (targets_->drops_lost_boxes && (box.is_lost || !has_area)) continue;
    result.boxes.push_back(box.is_lost && has_area ? Box() : rounded);
    result.kept.push_back(box.position);
    if (targets_->labels) result.labels.push_back((*targets_->labels)[box.position]);
    add_points(box.position * targets_->keypoints_per_box, targets_->keypoints_per_box);
  }
  if (!targets_->boxes && targets_->labels) result.labels = *targets_->labels;
  if (targets_->keypoints_per_box == 0) add_points(0, std::ssize(points_));
  return result;
}

void TargetTracker::replay(Chain& mask, DType dtype, int channel) const {
  for (const auto& step : record_) {
    const Shape input = mask.shape();
    if (const auto* cut = std::get_if<Cut>(&step)) {
      mask.cut(*cut);
    } else if (const auto* resizing = std::get_if<Resizing>(&step)) {
      mask.add<NearestStage>(ResampleRequest{input, resizing->size.height, resizing->size.width,
                                             Filter::kNearest, resizing->nearest});
    } else if (const auto* padding = std::get_if<Padding>(&step)) {
      mask.add<PadStage>(input, padding->canvas, padding->border,
                         mask_value(padding->fill[channel], dtype));
    } else {
      const auto& warping = std::get<Warping>(step);
      Pixel fill{};
      std::ranges::copy(mask_value(warping.fill[channel], dtype), fill.begin());
      // As three channels are, so that every type takes the same pixels.
      mask.add<WarpStage>(WarpRequest{input, warping.size.height, warping.size.width,
                                      warping.to_input, warping.is_affine, Filter::kNearest, fill,
                                      true});
    }
  }
}

}  // namespace pixlane::detail
