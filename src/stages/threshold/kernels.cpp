#include "stages/threshold/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families threshold_families() {
  const ThresholdKernels& k = threshold_kernels();
  return {&k.compare_with_level, &k.find_level, &k.local_threshold};
}

const ThresholdKernels& threshold_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new ThresholdKernels{
      {"compare_with_level", "stages/threshold/compare.cl", {}},
      {"find_level", "stages/threshold/find_level.cl", {}},
      {"local_threshold", "stages/threshold/local_threshold.cl", {}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
