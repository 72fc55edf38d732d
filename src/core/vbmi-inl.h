// The byte permutes of VBMI and the dot products of VNNI, for `Isa::kAvx512Vbmi` alone.
//
// Highway's target for them would be a fifth copy of every kernel, and only a few kernels gain. So
// they are assembly within the AVX-512 target, and whoever chooses a kernel checks `active_isa`.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_CORE_VBMI_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CORE_VBMI_INL_H
#undef PIXLANE_CORE_VBMI_INL_H
#else
#define PIXLANE_CORE_VBMI_INL_H
#endif

#include "core/wide-inl.h"

#if PIXLANE_X86_512
HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

/// 64 or 128 bytes in registers, from which any bytes can be picked.
template <int64_t kBytes>
class ByteWindow {
 public:
  HWY_INLINE explicit ByteWindow(const void* from) : low_(load<uint8_t, 64>(from)) {
    if constexpr (kBytes == 128)
      high_ = load<uint8_t, 64>(static_cast<const std::byte*>(from) + 64);
  }

  /// Byte i is the window's byte `order[i] % kBytes`.
  [[nodiscard]] HWY_INLINE Wide<uint8_t> pick(Wide<uint8_t> order) const {
    Wide<uint8_t> v = order;
    if constexpr (kBytes == 128) {
      asm("vpermi2b %2, %1, %0" : "+v"(v.raw) : "v"(low_.raw), "v"(high_.raw));
    } else {
      asm("vpermb %2, %1, %0" : "=v"(v.raw) : "v"(order.raw), "v"(low_.raw));
    }
    return v;
  }

  /// The same, but byte i is zero unless bit i of `kept` is set.
  [[nodiscard]] HWY_INLINE Wide<uint8_t> pick(Wide<uint8_t> order, __mmask64 kept) const {
    Wide<uint8_t> v = order;
    if constexpr (kBytes == 128) {
      asm("vpermi2b %2, %1, %0%{%3%}%{z%}"
          : "+v"(v.raw)
          : "v"(low_.raw), "v"(high_.raw), "Yk"(kept));
    } else {
      asm("vpermb %2, %1, %0%{%3%}%{z%}" : "=v"(v.raw) : "v"(order.raw), "v"(low_.raw), "Yk"(kept));
    }
    return v;
  }

 private:
  Wide<uint8_t> low_{};
  Wide<uint8_t> high_{};
};

/// Adds to each lane of `sum` the products of its four unsigned `values` and signed `weights`.
HWY_INLINE void add_dot_quads(Wide<int32_t>& sum, Wide<uint8_t> values, Wide<uint8_t> weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(values.raw), "v"(weights.raw));
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
