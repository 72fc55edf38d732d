// Threshold's device kernels.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct ThresholdKernels {
  KernelFamily compare_with_level;
  KernelFamily find_level;
  KernelFamily local_threshold;
};

const ThresholdKernels& threshold_kernels();

}  // namespace pixlane::detail
