// The device kernels for local binary patterns.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct LbpKernels {
  KernelFamily lbp;
  KernelFamily normalise;
};

const LbpKernels& lbp_kernels();

}  // namespace pixlane::detail
