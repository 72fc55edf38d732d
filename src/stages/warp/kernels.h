// The device kernels of warps.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct WarpKernels {
  KernelFamily warp_bytes;
  KernelFamily warp_values;
};

const WarpKernels& warp_kernels();

}  // namespace pixlane::detail
