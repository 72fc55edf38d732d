#include "stages/lbp/lbp.h"

#include <cstring>
#include <limits>

#include "core/numbers.h"
#include "stages/lbp/kernels.h"

namespace pixlane::detail {
namespace {

static_assert(static_cast<int>(LbpMethod::kRor) == kJobRor &&
              static_cast<int>(LbpMethod::kUniform) == kJobUniform &&
              static_cast<int>(LbpMethod::kNriUniform) == kJobNriUniform &&
              static_cast<int>(LbpMethod::kVar) == kJobVar);

int comparison_for(DType dtype, Compat compat) {
  if (compat == Compat::kSkimage) return kAsSkimage;
  return dtype == DType::kFloat32 ? kExactFloats : kExactIntegers;
}

Shape shape_of_codes(Shape gray, const Circle& circle) {
  gray.dtype = code_type(circle.points, circle.method);
  return gray;
}

}  // namespace

PatternStage::PatternStage(const Shape& gray, const Shape& output, int reach, Compat compat)
    : WindowStage(gray, output, 2 * reach + 1,
                  compat == Compat::kSkimage ? Border::kConstant : Border::kReplicate),
      comparison_(comparison_for(gray.dtype, compat)) {}

int PatternStage::whole_row(int64_t y) const {
  return static_cast<int>(window().rows.start + window().height / 2 + y);
}

int PatternStage::whole_column(int64_t x) const {
  return static_cast<int>(window().columns.start + window().width / 2 + x);
}

Corners PatternStage::corners_at(const ImageView& in, const LbpSample& sample, int64_t y,
                                 int64_t x) const {
  const int64_t top = y + window().height / 2 + sample.top;
  const int64_t left = x + window().width / 2 + sample.left;
  Corners corners{};
  with_type(in.shape.dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < 4; ++i) {
      corners.values[i] =
          extended<T>(in, top + i / 2 * sample.down, left + i % 2 * sample.right, 0);
    }
  });
  return corners;
}

uint32_t PatternStage::pattern_at(const ImageView& in, const Circle& circle, int64_t y,
                                  int64_t x) const {
  const float centre = corners_at(in, {}, y, x).values[0];
  uint32_t pattern = 0;
  for (int i = 0; i < circle.points; ++i) {
    const LbpSample& sample = circle.samples[i];
    if (is_set(&sample, corners_at(in, sample, y, x), centre, whole_row(y), whole_column(x),
               comparison_)) {
      pattern |= 1U << i;
    }
  }
  return pattern;
}

double PatternStage::variance_at(const ImageView& in, const Circle& circle, int64_t y,
                                 int64_t x) const {
  const Corners first = corners_at(in, circle.samples.front(), y, x);
  const double base = margin_over(circle.samples.data(), first, first.values[0]);
  double sum = 0;
  double squares = 0;
  for (const LbpSample& sample : circle.samples) {
    const Corners corners = corners_at(in, sample, y, x);
    const double value = comparison_ == kAsSkimage
                             ? skimage_value(&sample, corners, whole_row(y), whole_column(x))
                             : margin_over(&sample, corners, first.values[0]) - base;
    sum += value;
    squares += value * value;
  }
  const double variance = variance_of(sum, squares, circle.points, comparison_);
  const bool is_nan = std::isnan(variance) || (comparison_ == kAsSkimage && variance == 0);
  return is_nan ? std::numeric_limits<double>::quiet_NaN() : variance;
}

void PatternStage::add_job(Jobs& jobs, int makes, const Circle& circle, const LbpGrid& grid,
                           const ImageView& in, const ImageView& out) const {
  jobs.require_doubles("local binary patterns");
  if (in.shape.dtype == DType::kFloat32) {
    jobs.require_exact_floats("local binary patterns of a float32 image");
  }
  const auto tiles_along = [](int64_t length, int64_t cells, int64_t tile) {
    return cells * divide_up(divide_up(length, cells), tile);
  };
  ImageView tiles = out;
  tiles.shape.height = tiles_along(grid.height, grid.cells_down, kLbpGroupRows);
  tiles.shape.width = tiles_along(grid.width, grid.cells_across, kLbpGroupColumns);
  const bool counts = makes == kMakesCounts;
  const LbpJob job{work_in_tiles(in, tiles, 1, 1),
                   window(),
                   grid,
                   circle.points,
                   circle.reach,
                   static_cast<int32_t>(circle.method),
                   comparison_,
                   static_cast<int32_t>(size_of(in.shape.dtype)),
                   static_cast<int32_t>(size_of(out.shape.dtype)),
                   counts ? static_cast<int32_t>(bins_of(circle.points, circle.method)) : 0};
  const bool has_bins = counts && circle.method == LbpMethod::kRor;
  jobs.add(lbp_kernels().lbp.variant({makes, circle.reach <= kLbpLocalReach ? 1 : 0}), job, in, out,
           {circle.sample_table, has_bins ? rotation_bins(circle.points) : nullptr});
}

LbpStage::LbpStage(const Shape& gray, std::shared_ptr<const Circle> circle, Compat compat)
    : PatternStage(gray, shape_of_codes(gray, *circle), circle->reach, compat),
      circle_(std::move(circle)) {}

void LbpStage::reference(const ImageView& in, const MutableImageView& out) const {
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      if (circle_->method == LbpMethod::kVar) {
        set_value(out, y, x, 0, variance_at(in, *circle_, y, x));
        continue;
      }
      const uint32_t code = code_of(pattern_at(in, *circle_, y, x), circle_->points,
                                    static_cast<int>(circle_->method));
      switch (out.shape.dtype) {
        case DType::kUint8: set_value(out, y, x, 0, static_cast<uint8_t>(code)); break;
        case DType::kUint16: set_value(out, y, x, 0, static_cast<uint16_t>(code)); break;
        default: set_value(out, y, x, 0, code);
      }
    }
  }
}

void LbpStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                   Workspace& workspace) const {
  const Rows rows = rows_for(in, top, out.shape.height);
  for (int64_t first = 0; first < out.shape.height; first += LbpTile::kRows) {
    const Rect strip{top + first, 0, std::min(LbpTile::kRows, out.shape.height - first),
                     out.shape.width};
    for_each_tile(rows, strip, *circle_, circle_->method, workspace.scratch,
                  [&](const Rect& part, const ImageView& codes) {
                    for (int64_t y = 0; y < part.height; ++y) {
                      std::memcpy(out.at(first + y, part.left), codes.at(y),
                                  codes.shape.row_bytes());
                    }
                  });
  }
}

void LbpStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const LbpGrid whole{static_cast<int32_t>(output().height), static_cast<int32_t>(output().width),
                      1, 1};
  add_job(jobs, circle_->method == LbpMethod::kVar ? kMakesVariances : kStoresCodes, *circle_,
          whole, views.in, views.out);
}

}  // namespace pixlane::detail
