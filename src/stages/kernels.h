// Every device kernel. CI compiles each variant of this list with NVRTC, and runs each on OpenCL.
//
// Kernels are the .cl files, which are embedded as text. Each variant is specialised by `-D`
// options. Their tile sizes come from reading the compiled code, not from timing a GPU.
#pragma once

#include <vector>

#include "device/kernel.h"

namespace pixlane::detail {

inline KernelFamily::Macro each_value_size() { return {"VALUE_BYTES", {1, 2, 4}}; }
inline KernelFamily::Macro each_channel_count() { return {"CHANNELS", {1, 2, 3, 4}}; }

/// Each folder of stages keeps a list of its own, in its kernels.cpp.
using Families = std::vector<const KernelFamily*>;
Families copy_families();
Families jpeg_families();
Families warp_families();
Families adjust_families();
Families point_families();
Families resample_families();
Families convolve_families();
Families rank_families();
Families enhance_families();
Families measure_families();
Families lbp_families();
Families halftone_families();
Families path_families();
Families threshold_families();
Families morphology_families();
Families smooth_families();
Families mix_families();

std::vector<Variant> variants_of(const Families& families);
std::vector<Variant> all_variants();

}  // namespace pixlane::detail
