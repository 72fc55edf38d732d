// The measures' device kernels.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct MeasureKernels {
  KernelFamily patches;
  KernelFamily scores;
  KernelFamily integral_down;
  KernelFamily integral_across;
  KernelFamily scan_blocks;
  KernelFamily scan_totals;
};

const MeasureKernels& measure_kernels();

}  // namespace pixlane::detail
