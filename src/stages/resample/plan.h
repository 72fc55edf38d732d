// Everything that is worked out for a resize before any pixel is touched.
#pragma once

#include <memory>

#include "core/views.h"
#include "stages/resample/taps.h"

namespace pixlane::detail {

/// The longest side that a resize takes or makes. Up to here float32 holds every position exactly.
inline constexpr int64_t kMaxResizeSide = int64_t{1} << 24;

/// What is asked for. Equal requests have equal plans.
struct ResampleRequest {
  Shape input;
  int64_t height = 0;
  int64_t width = 0;
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;
  Cut wanted{};  ///< A rectangle of the result, perhaps with `flip_x`.
  bool antialias = true;
  /// Unless one is 0, that axis of the input has been packed, as by `Taps::positions_in`.
  int64_t row_slots = 0;
  int64_t column_slots = 0;

  /// The shape that the stage reads.
  [[nodiscard]] Shape packed_input() const {
    Shape packed = input;
    if (row_slots > 0) packed.height = height * row_slots;
    if (column_slots > 0) packed.width = width * column_slots;
    return packed;
  }
  [[nodiscard]] Axis rows() const {
    return {input.height, height, wanted.rect.top, wanted.rect.height};
  }
  [[nodiscard]] Axis columns() const {
    return {input.width, width, wanted.rect.left, wanted.rect.width};
  }
  bool operator==(const ResampleRequest&) const = default;
};

/// The part of a plan that holds on any processor.
struct ResamplePlan {
  explicit ResamplePlan(const ResampleRequest& asked);

  /// The input that the taps reach.
  [[nodiscard]] Rect source() const {
    return {rows.source_begin, columns.source_begin, rows.source_length, columns.source_length};
  }
  /// Which of `columns` gives the output's column `x`.
  [[nodiscard]] int64_t column_for(int64_t x) const {
    return request.wanted.flip_x ? columns.size() - 1 - x : x;
  }

  ResampleRequest request;
  Arithmetic arithmetic = Arithmetic::kFloat;
  /// Round and clamp between the float passes, as Pillow does for uint16.
  bool rounds_between = false;
  float box_scale = 0;  ///< For `kOpencvBox`.
  Taps rows;
  Taps columns;
};

/// The scalar reference. `in` is `plan.source()`.
void resample_reference(const ResamplePlan& plan, const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
