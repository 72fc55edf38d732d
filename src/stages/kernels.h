// Every device kernel. CI compiles each variant of this list with NVRTC, and runs each on OpenCL.
#pragma once

#include <vector>

#include "device/kernel.h"

namespace pixlane::detail {

struct Kernels {
  KernelFamily copy_rows;
  KernelFamily copy_tiles;
  KernelFamily transpose;
  KernelFamily gather;
  KernelFamily paste;
  KernelFamily warp_bytes;
  KernelFamily warp_values;
  KernelFamily adjust_bytes;
  KernelFamily adjust_values;
  KernelFamily mean;
  KernelFamily gray;
  KernelFamily alpha;
  KernelFamily tensor;
  KernelFamily resample_across;
  KernelFamily resample_across_directly;
  KernelFamily resample_down;

  [[nodiscard]] std::vector<Variant> all_variants() const;
};

const Kernels& kernels();

}  // namespace pixlane::detail
