// The halftones' device kernels.
#pragma once

#include "device/kernel.h"
#include "device/launches.h"

namespace pixlane::detail {

struct HalftoneKernels {
  KernelFamily on_paper;
  KernelFamily look_up;
  KernelFamily gamut;
  KernelFamily screen;
  KernelFamily wavefront;
  KernelFamily serpentine;
  KernelFamily search_start;
  KernelFamily search_gains;
  KernelFamily search_sweep;
  KernelFamily search_end;
  KernelFamily quality;
};

const HalftoneKernels& halftone_kernels();

inline Table table_of(std::vector<int32_t> words) {
  return std::make_shared<const std::vector<int32_t>>(std::move(words));
}

}  // namespace pixlane::detail
