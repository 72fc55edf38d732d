#include "stages/rank/median.h"

#include <algorithm>
#include <vector>

#include "core/numbers.h"
#include "stages/rank/keys.h"
#include "stages/survey.h"

namespace pixlane::detail {

void MedianStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(in.shape.dtype, [&]<class T>(T) {
    std::vector<T> values;
    const auto median_at = [&](int64_t y, int64_t x, int channel) {
      values.clear();
      for (int64_t i = 0; i < window().height; ++i) {
        for (int64_t j = 0; j < window().width; ++j) {
          values.push_back(extended<T>(in, y + i, x + j, channel));
        }
      }
      const auto middle = values.begin() + std::ssize(values) / 2;
      std::nth_element(values.begin(), middle, values.end(),
                       [](T a, T b) { return key_of(a) < key_of(b); });
      return *middle;
    };
    for (int64_t y = 0; y < out.shape.height; ++y) {
      for (int64_t x = 0; x < out.shape.width; ++x) {
        for (int c = 0; c < out.shape.channels; ++c) set_value(out, y, x, c, median_at(y, x, c));
      }
    }
  });
}

void MedianStage::prepare_for_cpu() {
  const bool is_huge = std::max(window().height, window().width) > kLongestHistogramSide;
  method_ = is_huge ? median_by_ranks(*this) : median_by_network(*this);
  if (!method_) method_ = median_by_histograms(*this);
}

Needs MedianStage::needs() const {
  if (!method_) return {};
  // A strip has whole tiles, and no fewer rows than the executor would choose.
  const int64_t rows = std::max(kStripBytes / output().row_bytes(), Needs().strip_rows);
  return {.scratch_bytes = method_->scratch_bytes(),
          .strip_rows = round_up(rows, method_->tile_rows())};
}

void MedianStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                      Workspace& workspace) const {
  method_->run(rows_for(in, top, out.shape.height), top, out, workspace.scratch);
}

}  // namespace pixlane::detail
