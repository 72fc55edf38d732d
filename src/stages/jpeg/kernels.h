// The device kernels that decode a JPEG, in the order in which they run.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct JpegKernels {
  KernelFamily clear;
  KernelFamily count;
  KernelFamily unstuff;
  KernelFamily settle;
  KernelFamily coefficients;
  KernelFamily dc_values;
  KernelFamily transform;
  KernelFamily pixels;
};

const JpegKernels& jpeg_kernels();

}  // namespace pixlane::detail
