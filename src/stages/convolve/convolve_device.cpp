#include "stages/convolve/convolve_device.h"

#include <algorithm>
#include <numeric>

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

const KernelFamily& doubles_kernel() {
  static const auto* const family = new KernelFamily{
      "convolve", "stages/convolve/convolve.cl", {{"SUMMING", {3}}, {"FUSED", {0}}}};
  return *family;
}

const KernelFamily& means_kernel() {
  static const auto* const family = new KernelFamily{"means", "stages/convolve/means.cl", {}};
  return *family;
}

const KernelFamily& blur_kernel() {
  static const auto* const family =
      new KernelFamily{"blur_bytes", "stages/convolve/blur_bytes.cl", {}};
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

/// In tiles whose width counts values.
Work work_in_values(const ImageView& in, const ImageView& out, int64_t rows, int64_t columns) {
  ImageView values = out;
  values.shape.width *= out.shape.channels;
  Work work = work_in_tiles(in, values, rows, columns);
  work.width = static_cast<int32_t>(out.shape.width);
  return work;
}

ConvolveJob job_of(const ImageView& in, const ImageView& out, const Window& window,
                   const Finish& finish) {
  return {work_in_values(in, out, kConvolveRows, kConvolveValues),
          window,
          {},
          finish,
          static_cast<int32_t>(size_of(in.shape.dtype)),
          static_cast<int32_t>(size_of(out.shape.dtype)),
          0};
}

/// A convolution as blur_bytes.cl takes it. Its division is a multiplication, and a shift by 24.
struct Blur {
  int64_t start;
  int64_t multiplier;
  const Pass* along;
};

std::optional<Blur> as_blur(DType dtype, const Convolution& convolution, const Division& division) {
  const auto& [summing, down, along] = convolution;
  if (dtype != DType::kUint8 || !along || down.shift != 0 || down.ties_to_even ||
      along->ties_to_even || division.scale != 0) {
    return std::nullopt;
  }
  const auto total_of = [](const Pass& pass) {
    return std::accumulate(pass.weights.begin(), pass.weights.end(), int64_t{0});
  };
  for (const Pass* pass : {&down, &*along}) {
    if (std::ssize(pass->weights) > kMostBlurSide || std::ranges::min(pass->weights) < 0 ||
        255 * total_of(*pass) > UINT16_MAX) {
      return std::nullopt;
    }
  }
  constexpr int64_t kUnit = 1 << 24;
  const int64_t divisor = division.divisor != 0 ? division.divisor : int64_t{1} << along->shift;
  const Blur blur{along->start + down.start * total_of(*along), divide_up(kUnit, divisor), &*along};
  const int64_t largest = blur.start + 255 * total_of(down) * total_of(*along);
  const bool is_exact = blur.start >= 0 && largest * blur.multiplier <= UINT32_MAX &&
                        largest * (blur.multiplier * divisor - kUnit) < kUnit;
  return is_exact ? std::optional(blur) : std::nullopt;
}

void add_blur(Jobs& jobs, const DeviceViews& views, const Window& window,
              const Convolution& convolution, const Blur& blur) {
  std::vector<int32_t> down = convolution.first.weights;
  for (int32_t& weight : down) weight = static_cast<int32_t>(weight * blur.multiplier);
  const BlurJob job{work_in_values(views.in, views.out, blur_tile_rows(window.height), kBlurValues),
                    window, static_cast<uint32_t>(blur.start * blur.multiplier)};
  jobs.add(blur_kernel().variant({}), job, views.in, views.out,
           {std::make_shared<const std::vector<int32_t>>(std::move(down)),
            std::make_shared<const std::vector<int32_t>>(blur.along->weights)});
}

}  // namespace

Families convolve_families() {
  return {&convolve_kernel(), &doubles_kernel(), &blur_kernel(), &means_kernel()};
}

Shape between_shape(const WindowStage& stage) {
  return {stage.output().height, stage.input().width, stage.input().channels, DType::kFloat32};
}

int64_t convolution_scratch_bytes(const WindowStage& stage, const Convolution& convolution,
                                  const Division& division) {
  if (as_blur(stage.input().dtype, convolution, division)) return 0;
  return takes_two_launches(convolution) ? between_shape(stage).bytes() : 0;
}

void add_convolution(Jobs& jobs, const DeviceViews& views, const WindowStage& stage,
                     const Convolution& convolution, const Division& division) {
  if (const auto blur = as_blur(stage.input().dtype, convolution, division)) {
    add_blur(jobs, views, stage.window(), convolution, *blur);
    return;
  }
  const auto& [summing, first, second] = convolution;
  if (summing == Summing::kFloat || summing == Summing::kDouble) {
    jobs.require_exact_floats("filtering a float32 image");
  }
  if (summing == Summing::kDouble) jobs.require_doubles("a float32 image's kernel of this size");
  const auto variant = [number = static_cast<int>(summing)](int fused) {
    const bool has_doubles = number == static_cast<int>(Summing::kDouble);
    return (has_doubles ? doubles_kernel() : convolve_kernel()).variant({number, fused});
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
