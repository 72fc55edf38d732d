#include "stages/threshold/local.h"

#include <algorithm>

#include "core/numbers.h"
#include "device/launches.h"
#include "stages/enhance/counts.h"
#include "stages/scratch.h"
#include "stages/threshold/global.h"
#include "stages/threshold/kernels.h"
#include "stages/threshold/rules.h"

namespace pixlane::detail {

LocalThresholdStage::LocalThresholdStage(const Shape& input, ThresholdMethod method,
                                         const Size& size, uint32_t white)
    : WindowSumsStage(input, bilevel_shape(input), size,
                      method == ThresholdMethod::kSauvola ? Border::kReflect101 : Border::kReflect),
      rule_{method == ThresholdMethod::kSauvola ? 1 : 0,
            static_cast<uint32_t>(size.height * size.width), white,
            1 / static_cast<float>(size.height * size.width),
            static_cast<float>(4.0 / white / white)} {}

void LocalThresholdStage::reference(const ImageView& in, const MutableImageView& out) const {
  for_each_window(in, [&](int64_t y, int64_t x, uint32_t value, const WindowSums& sums) {
    const bool is_light = rule_.is_sauvola != 0
                              ? is_exactly_above_sauvola(value, sums.values, sums.squares, rule_)
                              : uint64_t{rule_.area} * value > sums.values;
    set_value<uint8_t>(out, y, x, 0, is_light ? UINT8_MAX : 0);
  });
}

void LocalThresholdStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                              Workspace& workspace) const {
  slide_down(in, top, out, workspace,
             [&](const LocalLines& lines, const ImageView& row, std::byte* to) {
               threshold_row(rule_, window().width, lines, row, to);
             });
}

bool LocalThresholdStage::keeps_squares_apart() const {
  return window().height * (levels_of(input().dtype) - 1) >= int64_t{1} << kColumnSumBits;
}

int64_t LocalThresholdStage::device_scratch_bytes() const {
  return (keeps_squares_apart() ? 2 : 1) * room_for(column_sums_shape());
}

void LocalThresholdStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView scratch = views.scratch;
  const ImageView sums = take_from(scratch, column_sums_shape());
  LocalThresholdJob job{};
  if (keeps_squares_apart()) {
    const ImageView squares = take_from(scratch, column_sums_shape());
    add_column_sums(jobs, views.in, sums, kSumValues);
    add_column_sums(jobs, views.in, squares, kSumSquares);
    job.squares_offset = squares.data - sums.data;
  } else {
    add_column_sums(jobs, views.in, sums, kSumBoth);
  }
  jobs.next_phase();
  const ImageView in = middles_of(views.in);
  job.rule = rule_;
  job.window_width = window().width;
  job.run = std::max(window().width, 8);
  job.value_bytes = static_cast<int32_t>(size_of(input().dtype));
  job.work = work_in_items(in, views.out, divide_up<int64_t>(output().width, job.run));
  jobs.add(threshold_kernels().local_threshold.variant({}), job, in, views.out, {}, &sums);
}

}  // namespace pixlane::detail
