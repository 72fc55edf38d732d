#include "stages/resample/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families resample_families() {
  const ResampleKernels& k = resample_kernels();
  return {&k.resample_across, &k.resample_across_directly, &k.resample_down};
}

const ResampleKernels& resample_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new ResampleKernels{
      {"resample_across", "stages/resample/across.cl", {each_channel_count()}},
      {"resample_across_directly", "stages/resample/across_directly.cl", {each_value_size()}},
      {"resample_down", "stages/resample/down.cl", {{"BETWEEN", {0, 1, 2}}, each_channel_count()}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
