#include "stages/warp/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families warp_families() {
  const WarpKernels& k = warp_kernels();
  return {&k.warp_bytes, &k.warp_values};
}

const WarpKernels& warp_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new WarpKernels{
      {"warp_bytes", "stages/warp/warp_bytes.cl", {{"BILINEAR", {0, 1}}, each_channel_count()}},
      {"warp_values", "stages/warp/warp_values.cl", {each_value_size()}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
