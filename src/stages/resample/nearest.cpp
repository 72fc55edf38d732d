#include <algorithm>
#include <cstring>

#include "stages/copy/copy.h"
#include "stages/resample/resample.h"

namespace pixlane::detail {

Rect NearestStage::build(const ResampleRequest& request) {
  rows_ = nearest_positions(request.rows(), request.compat);
  column_offsets_ = nearest_positions(request.columns(), request.compat);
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
