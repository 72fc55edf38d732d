// The device kernels of gray, alpha and tensors.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct PointKernels {
  KernelFamily gray;
  KernelFamily alpha;
  KernelFamily tensor;
};

const PointKernels& point_kernels();

}  // namespace pixlane::detail
