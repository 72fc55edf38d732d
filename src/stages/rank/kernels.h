// The median's device kernels.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct RankKernels {
  KernelFamily median_small;
  KernelFamily median_sort;
  KernelFamily median_walk;
};

const RankKernels& rank_kernels();

}  // namespace pixlane::detail
