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

/// Calls `use(i, sum)` for each vector of the lines' sum. `kLines` is 0 for any number of them.
template <size_t kLines>
HWY_INLINE void for_each_sum(std::span<const uint16_t* const> given, int64_t count,
                             const auto& use) {
  // Local copies of the pointers can stay in registers.
  std::array<const uint16_t*, kLines> own{};
  std::copy_n(given.begin(), kLines, own.begin());
  const uint16_t* const* const lines = kLines > 0 ? own.data() : given.data();
  const size_t end = kLines > 0 ? kLines : given.size();
  for (int64_t i = 0; i < count; i += 2 * kHalves) {
    Halves first = load<uint16_t>(lines[0] + i);
    Halves second = load<uint16_t>(lines[0] + i + kHalves);
#pragma GCC unroll 4
    for (size_t line = 1; line < end; ++line) {
      first = hn::Add(first, load<uint16_t>(lines[line] + i));
      second = hn::Add(second, load<uint16_t>(lines[line] + i + kHalves));
    }
    use(i, first);
    use(i + kHalves, second);
  }
}

void sum(std::span<const uint16_t* const> lines, int64_t count, uint16_t* out) {
  for_each_sum<0>(lines, count, [=](int64_t i, Halves all) HWY_ATTR { store(all, out + i); });
}

void slide(const uint16_t* entering, const uint16_t* leaving, int64_t count, uint16_t* sums) {
  for (int64_t i = 0; i < count; i += kHalves) {
    const Halves change = hn::Sub(load<uint16_t>(entering + i), load<uint16_t>(leaving + i));
    store(hn::Add(load<uint16_t>(sums + i), change), sums + i);
  }
}

/// `mean` is given the sum of the inner pixels, and that of the edges.
HWY_INLINE void pass_with(std::span<const uint16_t* const> taps, int64_t count, uint16_t* out,
                          const auto& mean) {
  const uint16_t* const first = taps.front();
  const uint16_t* const last = taps.back();
  const auto use = [&](int64_t i, Halves inner) HWY_ATTR {
    store(mean(inner, hn::Add(load<uint16_t>(first + i), load<uint16_t>(last + i))), out + i);
  };
  const auto inner = taps.subspan(1, taps.size() - 2);
  if (inner.size() == 1) {
    for_each_sum<1>(inner, count, use);
  } else if (inner.size() == 3) {
    for_each_sum<3>(inner, count, use);
  } else if (inner.size() == 5) {
    for_each_sum<5>(inner, count, use);
  } else {
    for_each_sum<0>(inner, count, use);
  }
}

HWY_INLINE Halves low_half(uint32_t value) { return splat(static_cast<uint16_t>(value)); }

void pass_by_weights(const ExtendedBox& box, std::span<const uint16_t* const> taps, int64_t count,
                     uint16_t* out) {
  const Halves inner_low = low_half(box.weight);
  const Halves inner_high = low_half(box.weight >> 16);
  const Halves edge_low = low_half(box.edge_weight);
  const Halves edge_high = low_half(box.edge_weight >> 16);
  pass_with(taps, count, out, [&](Halves inner, Halves edges) HWY_ATTR {
    const Halves a = hn::Mul(inner, inner_low);
    const Halves b = hn::Mul(edges, edge_low);
    const Halves minus_no_carry =
        hn::VecFromMask(Tag<uint16_t>(), hn::Eq(hn::SaturatedAdd(a, b), hn::Add(a, b)));
    const Halves lows = hn::Add(hn::MulHigh(inner, inner_low), hn::MulHigh(edges, edge_low));
    const Halves highs = hn::Add(hn::Mul(inner, inner_high), hn::Mul(edges, edge_high));
    return hn::ShiftRight<8>(
        hn::Add(hn::Add(lows, highs), hn::Add(minus_no_carry, splat<uint16_t>(129))));
  });
}

void pass(const CpuBox& box, std::span<const uint16_t* const> taps, int64_t count, uint16_t* out) {
  if (!box.half_weight) {
    pass_by_weights(box.box, taps, count, out);
    return;
  }
  const Halves pixels = low_half(2 * box.box.radius + 1);
  // The low half counts as signed, which the high one makes up for.
  const auto low = splat(static_cast<int16_t>(*box.half_weight));
  const Halves high = low_half((*box.half_weight + 0x8000) >> 16);
  pass_with(taps, count, out, [&](Halves inner, Halves edges) HWY_ATTR {
    const Halves excess = hn::Sub(hn::Add(inner, inner), hn::Mul(edges, pixels));
    const Halves lows =
        hn::BitCast(Tag<uint16_t>(), hn::MulHigh(hn::BitCast(Tag<int16_t>(), excess), low));
    const Halves rest = hn::Add(hn::ShiftLeft<7>(edges), splat<uint16_t>(128));
    return hn::ShiftRight<8>(hn::Add(hn::Add(hn::Mul(excess, high), rest), lows));
  });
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

void sum_lines(std::span<const uint16_t* const> lines, int64_t count, uint16_t* out) {
  PIXLANE_KERNEL(sum)(lines, count, out);
}

void slide_sum(const uint16_t* entering, const uint16_t* leaving, int64_t count, uint16_t* sum) {
  PIXLANE_KERNEL(slide)(entering, leaving, count, sum);
}

void box_pass(const CpuBox& box, std::span<const uint16_t* const> taps, int64_t count,
              uint16_t* out) {
  PIXLANE_KERNEL(pass)(box, taps, count, out);
}

}  // namespace pixlane::detail
#endif
