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
};

/// The kernels of geometry and colour, which share stages.
const Kernels& kernels();

/// Each other folder of stages keeps a list of its own, in its kernels.cpp.
using Families = std::vector<const KernelFamily*>;
Families geometry_and_colour_families();
Families convolve_families();
Families rank_families();
Families enhance_families();
Families measure_families();
Families lbp_families();
Families halftone_families();
Families path_families();

std::vector<Variant> variants_of(const Families& families);
std::vector<Variant> all_variants();

}  // namespace pixlane::detail
