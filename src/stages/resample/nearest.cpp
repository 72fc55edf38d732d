#include <algorithm>
#include <cstring>
#include <numeric>

#include "stages/copy/copy.h"
#include "stages/resample/remembered.h"
#include "stages/resample/resample.h"

namespace pixlane::detail {

std::unique_ptr<Stage> pack_input(ResampleRequest& request) {
  ResampleRequest whole = request;
  whole.wanted = {{0, 0, request.height, request.width}};
  const auto plan = remembered<ResamplePlan>(whole, whole);
  const auto positions_of = [](const Taps& taps, const Axis& axis, int64_t& slots) {
    // The runs are then far enough apart that no two overlap.
    const bool skips_most = axis.source_length >= 2 * taps.stride * axis.length;
    slots = skips_most ? taps.max_count : 0;
    if (skips_most) return taps.positions_in(slots);
    std::vector<int64_t> all(axis.source_length);
    std::iota(all.begin(), all.end(), 0);
    return all;
  };
  auto rows = positions_of(plan->rows, whole.rows(), request.row_slots);
  auto columns = positions_of(plan->columns, whole.columns(), request.column_slots);
  if (request.row_slots == 0 && request.column_slots == 0) return nullptr;
  return std::make_unique<NearestStage>(request.input, std::move(rows), std::move(columns));
}

Rect NearestStage::build(const ResampleRequest& request) {
  const auto wanted_of = [&](const std::vector<int64_t>& given, const Axis& axis) {
    if (given.empty()) return nearest_positions(axis, request.compat);
    return std::vector(given.begin() + axis.first, given.begin() + axis.first + axis.count);
  };
  rows_ = wanted_of(picked_rows_, request.rows());
  column_offsets_ = wanted_of(picked_columns_, request.columns());
  const Rect source{rows_.front(), column_offsets_.front(), rows_.back() - rows_.front() + 1,
                    column_offsets_.back() - column_offsets_.front() + 1};
  for (int64_t& row : rows_) row -= source.top;
  for (int64_t& column : column_offsets_) column = (column - source.left) * input().pixel_bytes();
  if (request.wanted.flip_x) std::ranges::reverse(column_offsets_);
  return source;
}

void NearestStage::reference(const ImageView& in, const MutableImageView& out) const {
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      for (int c = 0; c < out.shape.channels; ++c) {
        std::memcpy(out.at(y, x, c),
                    in.at(rows_[y], column_offsets_[x] / in.shape.pixel_bytes(), c),
                    size_of(in.shape.dtype));
      }
    }
  }
}

void NearestStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                       Workspace& /*workspace*/) const {
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const int64_t row = rows_[top + y];
    if (y > 0 && row == rows_[top + y - 1]) {
      std::copy_n(out.at(y - 1), out.shape.row_bytes(), out.at(y));
    } else {
      gather_bytes(packed_row(in.rows(row, 1), 0), column_offsets_, out.shape.pixel_bytes(),
                   out.at(y));
    }
  }
}

}  // namespace pixlane::detail
