// The device kernels of Pillow's blur and sharpening.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct SmoothKernels {
  KernelFamily box_pass;
  KernelFamily sharpen;
};

const SmoothKernels& smooth_kernels();

}  // namespace pixlane::detail
