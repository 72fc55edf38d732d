// The device kernels of colour adjustments.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct AdjustKernels {
  KernelFamily adjust_bytes;
  KernelFamily adjust_values;
  KernelFamily mean;
  KernelFamily float_range;
};

const AdjustKernels& adjust_kernels();

}  // namespace pixlane::detail
