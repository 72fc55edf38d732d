// Morphology's jobs. Each is one pass over the whole input, and only the last is cut to the output.
#include <algorithm>
#include <array>
#include <vector>

#include "core/fail.h"
#include "core/numbers.h"
#include "device/launches.h"
#include "stages/kernels.h"
#include "stages/morphology/morphology.h"
#include "stages/morphology/morphology_job.h"
#include "stages/scratch.h"

namespace pixlane::detail {
namespace {

/// Taps come from the cache, but each pass goes through the device's memory.
constexpr int64_t kMostJobTaps = 8;
/// So a rectangle of up to 5x5 is one pass.
constexpr int64_t kMostGridTaps = 25;

const KernelFamily& morphology_kernel() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kFamily =
      new KernelFamily{"morphology", "stages/morphology/morphology.cl", {}};
  return *kFamily;
}

/// Images are numbered: these two, and then those in the scratch from 0.
constexpr int kStageInput = -1;
constexpr int kNoImage = -2;

struct DevicePass {
  AxisPass rows;
  AxisPass columns;
  int from;
  int to;
  int merged = kNoImage;
};

std::vector<DevicePass> device_passes(const Element& element) {
  const ElementPart& whole = element.front();
  if (element.size() == 1 && whole.rows.length() * whole.columns.length() <= kMostGridTaps) {
    const auto all_of = [](const Reach& reach) {
      return AxisPass{reach.length(), 1, reach.length() - 1, reach.before};
    };
    return {{all_of(whole.rows), all_of(whole.columns), kStageInput, 0}};
  }
  std::vector<DevicePass> passes;
  int columns = kStageInput;  // The extremes down the latest part's columns.
  int result = kNoImage;      // Those of all the parts so far, which have yet to be widened.
  const auto add = [&](const AxisPass& down, const AxisPass& across, int& image) {
    int spare = 0;
    while (spare == columns || spare == result) ++spare;
    passes.push_back({down, across, image, spare});
    image = spare;
  };
  const auto widen = [&](const Reach& more) {
    for (const AxisPass& taps : passes_to_extend(1, more, kMostJobTaps)) add({}, taps, result);
  };
  for (size_t i = 0; i < element.size(); ++i) {
    const Reach had = i == 0 ? Reach{} : element[i - 1].rows;
    const Reach more = element[i].rows.beyond(had);
    for (const AxisPass& taps : passes_to_extend(had.length(), more, kMostJobTaps)) {
      add(taps, {}, columns);
    }
    if (i == 0) {
      result = columns;
    } else {
      widen(element[i - 1].columns.beyond(element[i].columns));
      passes.back().merged = columns;
    }
  }
  columns = kNoImage;
  widen(element.back().columns);
  return passes;
}

/// The last pass writes the stage's output instead of the scratch.
int scratch_images_of(const std::vector<DevicePass>& passes) {
  int count = 0;
  for (size_t i = 0; i + 1 < passes.size(); ++i) count = std::max(count, passes[i].to + 1);
  return count;
}

JobTaps job_taps(const AxisPass& taps, int64_t origin, int64_t length) {
  return {static_cast<int32_t>(origin - taps.before), static_cast<int32_t>(taps.count),
          static_cast<int32_t>(taps.step), static_cast<int32_t>(taps.span),
          static_cast<int32_t>(length)};
}

}  // namespace

Families morphology_families() { return {&morphology_kernel()}; }

int64_t MorphologyStage::device_scratch_bytes() const {
  return scratch_images_of(device_passes(element_)) * room_for(input());
}

void MorphologyStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Shape shape = interleaved(input());
  if ((shape.width + kLongestElementSide) * shape.channels >= int64_t{1} << 30) {
    fail<UnsuitedSample>(
        "a device takes rows of fewer than 2^30 values; use the CPU for this image");
  }
  const std::vector<DevicePass> passes = device_passes(element_);
  ImageView scratch = views.scratch;
  std::vector<ImageView> images{views.in};
  for (int i = 0; i < scratch_images_of(passes); ++i) images.push_back(take_from(scratch, shape));
  const auto image = [&](int number) { return images[number - kStageInput]; };

  for (const DevicePass& pass : passes) {
    const bool is_last = &pass == &passes.back();
    const Rect made = is_last
                          ? Rect{source_row(window().height / 2), source_column(window().width / 2),
                                 output().height, output().width}
                          : Rect::of(shape);
    const ImageView from = image(pass.from);
    const ImageView to = is_last ? views.out : image(pass.to);
    const bool merges = pass.merged != kNoImage;
    const ImageView merged = merges ? cut_view(image(pass.merged), {made}) : from;
    const MorphologyJob job{
        work_in_items(from, to, divide_up<int64_t>(made.width * shape.channels, 4)),
        job_taps(pass.rows, made.top, shape.height),
        job_taps(pass.columns, made.left, shape.width),
        merges ? merged.strides.row_bytes : 0,
        merges ? 1 : 0,
        shape.channels,
        static_cast<int32_t>(size_of(shape.dtype)),
        inverter()};
    jobs.add(morphology_kernel().variant({}), job, from, to, {}, &merged);
    if (!is_last) jobs.next_phase();
  }
}

}  // namespace pixlane::detail
