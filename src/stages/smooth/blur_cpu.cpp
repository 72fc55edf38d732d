// The CPU kernels of Pillow's blur. A pass needs only the top byte of a 32-bit sum of two products.
// It finds the sum's upper half in 16-bit lanes, from the halves of the weights.
#include <algorithm>

#include "core/dispatch.h"
#include "stages/smooth/blur.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/smooth/blur_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Halves = Vector<uint16_t>;
constexpr int64_t kHalves = kVectorBytes / 2;

void widen(const std::byte* in, int64_t count, uint16_t* out) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(in);
  if (count < kHalves) {
    std::copy_n(bytes, count, out);
    return;
  }
  for_each_step<kHalves>(count, [=](int64_t i) HWY_ATTR {
    store(
        hn::PromoteTo(Tag<uint16_t>(), hn::LoadU(hn::Rebind<uint8_t, Tag<uint16_t>>(), bytes + i)),
        out + i);
  });
}

void narrow(const uint16_t* in, int64_t count, std::byte* out) {
  if (count < kVectorBytes) {
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<std::byte>(in[i]);
    return;
  }
  for_each_step<kVectorBytes>(count, [=](int64_t i) HWY_ATTR {
    store(pack_in_order(load<int16_t>(in + i), load<int16_t>(in + i + kHalves)), out + i);
  });
}

/// `kTaps` is 0 for any number of them.
template <size_t kTaps>
void pass_of(const ExtendedBox& box, std::span<const uint16_t* const> taps, int64_t count,
             uint16_t* out) {
  const auto half = [](uint32_t weight) HWY_ATTR { return splat(static_cast<uint16_t>(weight)); };
  const Halves inner_low = half(box.weight);
  const Halves inner_high = half(box.weight >> 16);
  const Halves edge_low = half(box.edge_weight);
  const Halves edge_high = half(box.edge_weight >> 16);
  const auto mean = [&](Halves inner, Halves edges) HWY_ATTR {
    const Halves a = hn::Mul(inner, inner_low);
    const Halves b = hn::Mul(edges, edge_low);
    const Halves minus_no_carry =
        hn::VecFromMask(Tag<uint16_t>(), hn::Eq(hn::SaturatedAdd(a, b), hn::Add(a, b)));
    const Halves lows = hn::Add(hn::MulHigh(inner, inner_low), hn::MulHigh(edges, edge_low));
    const Halves highs = hn::Add(hn::Mul(inner, inner_high), hn::Mul(edges, edge_high));
    return hn::ShiftRight<8>(
        hn::Add(hn::Add(lows, highs), hn::Add(minus_no_carry, splat<uint16_t>(129))));
  };
  // Local copies of the pointers can stay in registers.
  std::array<const uint16_t*, kTaps> own{};
  std::copy_n(taps.begin(), kTaps, own.begin());
  const uint16_t* const* const lines = kTaps > 0 ? own.data() : taps.data();
  const size_t last = (kTaps > 0 ? kTaps : taps.size()) - 1;
  for (int64_t i = 0; i < count; i += 2 * kHalves) {
    const auto at = [&](size_t tap, int64_t vector)
                        HWY_ATTR { return load<uint16_t>(lines[tap] + i + vector * kHalves); };
    Halves first = at(1, 0);
    Halves second = at(1, 1);
#pragma GCC unroll 4
    for (size_t tap = 2; tap < last; ++tap) {
      first = hn::Add(first, at(tap, 0));
      second = hn::Add(second, at(tap, 1));
    }
    store(mean(first, hn::Add(at(0, 0), at(last, 0))), out + i);
    store(mean(second, hn::Add(at(0, 1), at(last, 1))), out + i + kHalves);
  }
}

void pass(const ExtendedBox& box, std::span<const uint16_t* const> taps, int64_t count,
          uint16_t* out) {
  if (taps.size() == 3) return pass_of<3>(box, taps, count, out);
  (taps.size() == 5 ? pass_of<5> : pass_of<0>)(box, taps, count, out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void widen_line(const std::byte* in, int64_t count, uint16_t* out) {
  PIXLANE_KERNEL(widen)(in, count, out);
}

void narrow_line(const uint16_t* in, int64_t count, std::byte* out) {
  PIXLANE_KERNEL(narrow)(in, count, out);
}

void box_pass(const ExtendedBox& box, std::span<const uint16_t* const> taps, int64_t count,
              uint16_t* out) {
  PIXLANE_KERNEL(pass)(box, taps, count, out);
}

}  // namespace pixlane::detail
#endif
