// The device kernels of the resampler.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct ResampleKernels {
  KernelFamily resample_across;
  KernelFamily resample_across_directly;
  KernelFamily resample_down;
};

const ResampleKernels& resample_kernels();

}  // namespace pixlane::detail
