#include "stages/measure/integral.h"

#include <algorithm>
#include <vector>

#include "device/launches.h"
#include "stages/measure/kernels.h"
#include "stages/measure/measure_job.h"
#include "stages/measure/sums.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

template <class T, class Sum>
void integrate(const ImageView& in, int channel, const MutableImageView& out) {
  std::vector<Sum> columns(in.shape.width);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    Sum sum = 0;
    set_value(out, y, 0, channel, sum);
    for (int64_t x = 0; x < in.shape.width; ++x) {
      if (y > 0) columns[x] += static_cast<Sum>(value_at<T>(in, y - 1, x, channel));
      sum += columns[x];
      set_value(out, y, x + 1, channel, with_plain_nan(sum));
    }
  }
}

}  // namespace

void IntegralStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(in.shape.dtype, [&]<class T>(T) {
    with_sum_type<double>(out.shape.dtype, [&]<class Sum>(Sum) {
      for (int c = 0; c < in.shape.channels; ++c) integrate<T, Sum>(in, c, out);
    });
  });
}

/// The scratch holds the sums of the input's rows before `held_end`.
void IntegralStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                        Workspace& workspace) const {
  const DType sum = output().dtype;
  const int64_t blank = top == 0 ? 1 : 0;
  const int64_t first = top + blank - 1;
  if (workspace.held_end == 0 || workspace.held_end > first) {
    std::fill_n(workspace.scratch, output().row_bytes(), std::byte{0});
    workspace.held_end = 0;
  }
  for_each_strip(input(), workspace.held_end, first, [&](int64_t y, int64_t count) {
    integrate_rows({in.rows(y, count), nullptr, sum, workspace.scratch, false});
  });
  if (top == 0) std::ranges::fill(packed_row(out, 0), std::byte{0});
  const int64_t count = out.shape.height - blank;
  workspace.held_end = first + count;
  if (count == 0) return;
  const MutableImageView rest = rows_of(out, blank, count);
  integrate_rows(
      {in.rows(first, count), &rest, sum, workspace.scratch, output().bytes() >= kStreamedBytes});
}

void IntegralStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Shape& image = input();
  int32_t sum = output().dtype == DType::kInt64 ? kSumInt64 : kSumInt32;
  if (output().dtype == DType::kFloat64) {
    sum = kSumFloat64;
    jobs.require_doubles("an integral of float64");
  }
  if (image.dtype == DType::kFloat32) jobs.require_exact_floats("the integral of a float32 image");
  // Both kernels count the output's values, and the first also writes the zeros.
  ImageView values = views.out;
  values.shape.width *= image.channels;
  IntegralJob job{work_in_tiles(views.in, values, values.shape.height, kLargestGroup),
                  image.channels, static_cast<int32_t>(size_of(image.dtype)), sum};
  jobs.add(measure_kernels().integral_down.variant({}), job, views.in, views.out);
  jobs.next_phase();
  job.work = work_in_tiles(views.in, values, kIntegralRows, values.shape.width);
  jobs.add(measure_kernels().integral_across.variant({}), job, views.in, views.out);
}

}  // namespace pixlane::detail
