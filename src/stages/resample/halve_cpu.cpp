#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/resample/halve.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/resample/halve_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// Each sum starts from zero, as the reference's does, so that none is a negative zero.
HWY_INLINE Floats mean_of(const Four<Floats>& v) {
  const auto half_of = [](Floats a, Floats b) HWY_ATTR {
    return hn::Add(hn::Add(splat(0.0F), hn::Mul(a, splat(0.5F))), hn::Mul(b, splat(0.5F)));
  };
  return half_of(half_of(v[0], v[1]), half_of(v[2], v[3]));
}

/// Floats would hold this mean exactly, and round it to even. The sum's low bits survive wrapping.
HWY_INLINE Vector<uint16_t> mean_of(const Four<Vector<uint16_t>>& v) {
  const auto quarter = [](Vector<uint16_t> x) HWY_ATTR { return hn::ShiftRight<2>(x); };
  const auto sum = hn::Add(hn::Add(v[0], v[1]), hn::Add(v[2], v[3]));
  const auto high =
      hn::Add(hn::Add(quarter(v[0]), quarter(v[1])), hn::Add(quarter(v[2]), quarter(v[3])));
  const auto low = hn::Sub(sum, hn::ShiftLeft<2>(high));
  const auto one = splat<uint16_t>(1);
  return hn::Add(high, quarter(hn::Add(hn::Add(low, one), hn::And(quarter(sum), one))));
}

/// For one channel. Rows must fill a vector.
template <class T>
void halve_gray(const ImageView& in, const MutableImageView& out) {
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::array rows{in.at(2 * y), in.at(2 * y + 1)};
    std::byte* const to = out.at(y);
    for_each_step<kVectorBytes>(out.shape.row_bytes(), [=](int64_t at) HWY_ATTR {
      Four<Vector<T>> values{};
      for (int64_t row = 0; row < 2; ++row) {
        prefetch(rows[row] + 2 * at, 2048);
        const auto first = load<T>(rows[row] + 2 * at);
        const auto second = load<T>(rows[row] + 2 * at + kVectorBytes);
        values[2 * row] = hn::ConcatEven(Tag<T>(), second, first);
        values[2 * row + 1] = hn::ConcatOdd(Tag<T>(), second, first);
      }
      store(mean_of(values), to + at);
    });
  }
}

/// A block makes as many pixels as fit into it. It has two loads, each of that many pixels' bytes.
template <class T>
void halve_as(const ImageView& in, const MutableImageView& out) {
  const int64_t pixel = out.shape.pixel_bytes();
  const int64_t made = 16 / pixel * pixel;
  // For the even pixels and then the odd ones, what each of the two loads gives.
  alignas(16) std::array<std::array<uint8_t, 16>, 4> tables;
  for (auto& table : tables) table.fill(0x80);
  for (int64_t odd = 0; odd < 2; ++odd) {
    for (int64_t byte = 0; byte < made; ++byte) {
      const int64_t from = (byte / pixel * 2 + odd) * pixel + byte % pixel;
      tables[2 * odd + from / made][byte] = static_cast<uint8_t>(from % made);
    }
  }
  Four<Bytes> orders{};
  for (int i = 0; i < 4; ++i) orders[i] = load_repeated(tables[i].data());
  const auto step = [&](const std::byte* upper, const std::byte* lower, std::byte* to) HWY_ATTR {
    Four<Vector<T>> values{};
    for (int64_t row = 0; row < 2; ++row) {
      const std::byte* const from = row == 0 ? upper : lower;
      prefetch(from, 2048);
      const Bytes first = load_blocks(from, from + 2 * made);
      const Bytes second = load_blocks(from + made, from + 3 * made);
      for (int64_t odd = 0; odd < 2; ++odd) {
        values[2 * row + odd] =
            as<T>(hn::Or(shuffle(first, orders[2 * odd]), shuffle(second, orders[2 * odd + 1])));
      }
    }
    store_blocks(mean_of(values), to, to + made);
  };
  const int64_t bytes = out.shape.row_bytes();
  const int64_t stride = kBlocks * made;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* const upper = in.at(2 * y);
    const std::byte* const lower = in.at(2 * y + 1);
    std::byte* const to = out.at(y);
    int64_t at = 0;
    for (; at + stride - made + 16 <= bytes; at += stride) {
      step(upper + 2 * at, lower + 2 * at, to + at);
    }
    // A step may touch bytes past those that it makes, so the last ones go through copies.
    for (; at < bytes; at += stride) {
      const int64_t count = HWY_MIN(stride, bytes - at);
      std::array<std::array<std::byte, 2 * kVectorBytes>, 3> spare{};
      std::copy_n(upper + 2 * at, 2 * count, spare[0].data());
      std::copy_n(lower + 2 * at, 2 * count, spare[1].data());
      step(spare[0].data(), spare[1].data(), spare[2].data());
      std::copy_n(spare[2].data(), count, to + at);
    }
  }
}

void halve_any(const ImageView& in, const MutableImageView& out) {
  const bool is_float = in.shape.dtype == DType::kFloat32;
  auto kernel = is_float ? halve_as<float> : halve_as<uint16_t>;
  if (in.shape.channels == 1 && out.shape.row_bytes() >= kVectorBytes) {
    kernel = is_float ? halve_gray<float> : halve_gray<uint16_t>;
  }
  kernel(in, out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

bool only_halves(const ResamplePlan& plan) {
  const auto halves = [](const Taps& taps) {
    for (int64_t i = 0; i < taps.size(); ++i) {
      const float* const weights = taps.real_of(i);
      if (taps.first[i] != 2 * i || taps.count[i] != 2 || weights[0] != 0.5F ||
          weights[1] != 0.5F) {
        return false;
      }
    }
    return true;
  };
  return plan.arithmetic == Arithmetic::kFloat && plan.request.input.dtype != DType::kUint8 &&
         !plan.rounds_between && !plan.request.wanted.flip_x && halves(plan.rows) &&
         halves(plan.columns);
}

void halve(const ImageView& in, const MutableImageView& out) { PIXLANE_KERNEL(halve_any)(in, out); }

}  // namespace pixlane::detail
#endif
