#include "stages/point/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families point_families() {
  const PointKernels& k = point_kernels();
  return {&k.gray, &k.alpha, &k.tensor};
}

const PointKernels& point_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new PointKernels{
      {"gray", "stages/point/gray.cl", {each_value_size(), {"CHANNELS", {3, 4}}}},
      {"alpha", "stages/point/alpha.cl", {each_value_size(), {"CHANNELS", {2, 4}}}},
      {"tensor", "stages/point/tensor.cl", {each_value_size(), each_channel_count()}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
