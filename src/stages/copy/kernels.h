// The device kernels that move pixels.
#pragma once

#include "device/kernel.h"

namespace pixlane::detail {

struct CopyKernels {
  KernelFamily copy_rows;
  KernelFamily copy_tiles;
  KernelFamily transpose;
  KernelFamily gather;
  KernelFamily paste;
  KernelFamily patches;
};

const CopyKernels& copy_kernels();

}  // namespace pixlane::detail
