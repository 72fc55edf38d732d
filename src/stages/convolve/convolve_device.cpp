#include "stages/convolve/convolve_device.h"

#include "core/numbers.h"
#include "device/launches.h"
#include "stages/convolve/convolve_job.h"
#include "stages/kernels.h"

namespace pixlane::detail {
namespace {

const KernelFamily& convolve_kernel() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const family = new KernelFamily{
      "convolve", "stages/convolve/convolve.cl", {{"SUMMING", {0, 1, 2}}, {"FUSED", {0, 1}}}};
  return *family;
}

const KernelFamily& means_kernel() {
  static const auto* const family = new KernelFamily{"means", "stages/convolve/means.cl", {}};
  return *family;
}

bool takes_two_launches(const Convolution& convolution) {
  const Size size = convolution.size();
  return convolution.second && (size.height > kBlockRows || size.width > kBlockColumns);
}

Table table_of(const Pass& pass) {
  std::vector<int32_t> table(round_up<int64_t>(pass.height, kBlockRows) * pass.width);
  for (int64_t y = 0; y < pass.height; ++y) {
    for (int64_t x = 0; x < pass.width; ++x) {
      table[(y / kBlockRows * pass.width + x) * kBlockRows + y % kBlockRows] = pass.at(y, x);
    }
  }
  return std::make_shared<const std::vector<int32_t>>(std::move(table));
}

Finish finish_of(const Pass& pass, const Division& division = {}) {
  return {pass.start, pass.shift, pass.ties_to_even ? 1 : 0, division.divisor, division.scale};
}

ConvolveJob job_of(const ImageView& in, const ImageView& out, const Window& window,
                   const Finish& finish) {
  ImageView values = out;
  values.shape.width *= out.shape.channels;
  ConvolveJob job{work_in_tiles(in, values, kConvolveRows, kConvolveValues),
                  window,
                  {},
                  finish,
                  static_cast<int32_t>(size_of(in.shape.dtype)),
                  static_cast<int32_t>(size_of(out.shape.dtype)),
                  0};
  job.work.width = static_cast<int32_t>(out.shape.width);
  return job;
}

}  // namespace

Families convolve_families() { return {&convolve_kernel(), &means_kernel()}; }

Shape between_shape(const WindowStage& stage) {
  return {stage.output().height, stage.input().width, stage.input().channels, DType::kFloat32};
}

int64_t convolution_scratch_bytes(const WindowStage& stage, const Convolution& convolution) {
  return takes_two_launches(convolution) ? between_shape(stage).bytes() : 0;
}

void add_convolution(Jobs& jobs, const DeviceViews& views, const WindowStage& stage,
                     const Convolution& convolution, const Division& division) {
  const auto& [summing, first, second] = convolution;
  if (summing == Summing::kFloat) jobs.require_exact_floats("filtering a float32 image");
  const auto variant = [number = static_cast<int>(summing)](int fused) {
    return convolve_kernel().variant({number, fused});
  };
  const Finish last = finish_of(second ? *second : first, division);
  if (!second || !takes_two_launches(convolution)) {
    ConvolveJob job = job_of(views.in, views.out, stage.window(), last);
    job.between = finish_of(first);
    jobs.add(variant(second ? 1 : 0), job, views.in, views.out,
             {table_of(first), second ? table_of(*second) : nullptr});
    return;
  }
  ImageView between(views.scratch.data, between_shape(stage));
  between.memory = views.scratch.memory;
  Window down = stage.window();
  down.columns = {0, static_cast<int32_t>(between.shape.width), 0};
  down.width = 1;
  jobs.add(variant(0), job_of(views.in, between, down, finish_of(first)), views.in, between,
           {table_of(first)});
  jobs.next_phase();
  Window along = stage.window();
  along.rows = {0, static_cast<int32_t>(between.shape.height), 0};
  along.height = 1;
  ConvolveJob job = job_of(between, views.out, along, last);
  job.zero = static_cast<int32_t>(first.result(0));
  jobs.add(variant(0), job, between, views.out, {table_of(*second)});
}

void add_means(Jobs& jobs, const DeviceViews& views, const FloatBoxStage& stage) {
  jobs.require_exact_floats("filtering a float32 image");
  ImageView between(views.scratch.data, between_shape(stage));
  between.memory = views.scratch.memory;
  const Window& window = stage.window();
  const auto add = [&](const ImageView& in, const ImageView& out, bool is_down) {
    const Blocks blocks = is_down ? stage.down() : stage.along();
    const int64_t windows = is_down ? out.shape.height : out.shape.width;
    ImageView threads = out;
    (is_down ? threads.shape.height : threads.shape.width) =
        divide_up(blocks.phase + windows, blocks.side);
    threads.shape.width *= window.channels;
    const MeansJob job{work_in_items(in, threads, threads.shape.width),
                       is_down ? window.rows : window.columns,
                       window.border,
                       static_cast<int32_t>(blocks.side),
                       static_cast<int32_t>(blocks.phase),
                       static_cast<int32_t>(windows),
                       is_down ? 0 : window.channels,
                       blocks.scale()};
    jobs.add(means_kernel().variant({}), job, in, out);
  };
  add(views.in, between, true);
  jobs.next_phase();
  add(between, views.out, false);
}

}  // namespace pixlane::detail
