// Run-time choice among the copies of a kernel that Highway compiled. For kernel files only.
#pragma once

#include <type_traits>

#include "core/isa.h"

namespace pixlane::detail {

/// The copy for the active instruction set.
template <class Kernel>
Kernel choose_kernel(Kernel baseline, std::type_identity_t<Kernel> sse4,
                     std::type_identity_t<Kernel> avx2, std::type_identity_t<Kernel> avx512) {
  switch (active_isa()) {
    case Isa::kAvx512Vbmi:
    case Isa::kAvx512: return avx512;
    case Isa::kAvx2: return avx2;
    case Isa::kSse4: return sse4;
    default: return baseline;  // Portable, or NEON, which every 64-bit Arm has.
  }
}

}  // namespace pixlane::detail

#define PIXLANE_KERNEL(name)                                                          \
  ::pixlane::detail::choose_kernel(&HWY_STATIC_DISPATCH(name), HWY_CHOOSE_SSE4(name), \
                                   HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name))
