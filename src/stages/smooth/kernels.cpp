#include "stages/smooth/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families smooth_families() { return {&smooth_kernels().box_pass, &smooth_kernels().sharpen}; }

const SmoothKernels& smooth_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new SmoothKernels{
      {"box_pass", "stages/smooth/box_pass.cl", {}},
      {"sharpen", "stages/smooth/sharpen.cl", {}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
