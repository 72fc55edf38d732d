// The vertical pass. One weight serves a whole row, so channels do not matter here.
#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/resample/tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/resample/vertical_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/resample/passes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// `kPairs` is 0 for any number. With an odd count, the last row is its own partner, unweighted.
///
/// The sums have names of their own. GCC keeps an array of them in memory, and fills it in halves
/// that the first loads must then wait for, which doubles the time.
template <Arithmetic kArithmetic, int kPairs>
HWY_INLINE void weigh_pairs(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  using Sum = PairSum<kArithmetic, kWideBytes>;
  const int64_t count = tables.plan.rows.count[y];
  const int64_t pairs = kPairs > 0 ? kPairs : (count + 1) / 2;
  const int32_t* const table = &tables.row_pairs[y * tables.row_pairs_stride];
  const int shift = tables.plan.rows.shift;

  fill_row<uint8_t>(tables.row_values, out, [=](int64_t i, std::byte* to) HWY_ATTR {
    const WideTag<uint8_t> d;
    Sum first(shift);
    Sum second(shift);
    Sum third(shift);
    Sum fourth(shift);
#pragma GCC unroll 3
    for (int64_t k = 0; k < pairs; ++k) {
      const auto weights = Sum::all_lanes(table + k * Sum::kParts);
      const Wide<uint8_t> upper = load<uint8_t, kWideBytes>(rows[2 * k] + i);
      const Wide<uint8_t> lower =
          load<uint8_t, kWideBytes>(rows[k + 1 < pairs ? 2 * k + 1 : count - 1] + i);
      const Wide<uint8_t> left = hn::InterleaveLower(d, upper, lower);
      const Wide<uint8_t> right = hn::InterleaveUpper(d, upper, lower);
      first.add(hn::InterleaveLower(d, left, hn::Zero(d)), weights);
      second.add(hn::InterleaveUpper(d, left, hn::Zero(d)), weights);
      third.add(hn::InterleaveLower(d, right, hn::Zero(d)), weights);
      fourth.add(hn::InterleaveUpper(d, right, hn::Zero(d)), weights);
    }
    store(pack(first.result(), second.result(), third.result(), fourth.result()), to);
  });
}

template <Arithmetic kArithmetic>
HWY_FLATTEN void from_bytes(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  switch ((tables.plan.rows.count[y] + 1) / 2) {
    case 1: weigh_pairs<kArithmetic, 1>(tables, y, rows, out); break;
    case 2: weigh_pairs<kArithmetic, 2>(tables, y, rows, out); break;
    case 3: weigh_pairs<kArithmetic, 3>(tables, y, rows, out); break;
    default: weigh_pairs<kArithmetic, 0>(tables, y, rows, out);
  }
}

void from_shorts(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  const Taps& taps = tables.plan.rows;
  const std::byte* const upper = rows[0];
  const std::byte* const lower = rows[taps.count[y] - 1];
  const Wide<int16_t> upper_weight = wide_splat(static_cast<int16_t>(taps.fixed_of(y)[0]));
  const Wide<int16_t> lower_weight = wide_splat(static_cast<int16_t>(taps.fixed_of(y)[1]));
  const auto blend = [=](int64_t byte) HWY_ATTR {
    const Wide<int16_t> sum =
        hn::Add(hn::MulHigh(load<int16_t, kWideBytes>(upper + byte), upper_weight),
                hn::MulHigh(load<int16_t, kWideBytes>(lower + byte), lower_weight));
    return hn::ShiftRight<2>(hn::Add(sum, wide_splat<int16_t>(2)));
  };
  fill_row<uint8_t>(tables.row_values, out, [=](int64_t i, std::byte* to) HWY_ATTR {
    store(pack_in_order(blend(2 * i), blend(2 * i + kWideBytes)), to);
  });
}

/// `start` plus the weighted rows, for the four vectors of 32-bit values from the i-th value.
template <class T>
HWY_INLINE Four<Wide<T>> weigh(Rows rows, const T* weights, int64_t count, int64_t i, T start) {
  Four<Wide<T>> sums{{wide_splat(start), wide_splat(start), wide_splat(start), wide_splat(start)}};
  for (int64_t k = 0; k < count; ++k) {
    const Wide<T> weight = wide_splat(weights[k]);
    const std::byte* const from = rows[k] + 4 * i;
    for (int64_t v = 0; v < 4; ++v) {
      sums[v] = hn::Add(sums[v], hn::Mul(weight, load<T, kWideBytes>(from + v * kWideBytes)));
    }
  }
  return sums;
}

/// The largest sum, of OpenCV's Lanczos filter, is just under 2^31.
template <Arithmetic kArithmetic>
void from_ints(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  constexpr bool kBox = kArithmetic == Arithmetic::kOpencvBox;
  const int32_t* const weights = tables.plan.rows.fixed_of(y);
  const int64_t count = tables.plan.rows.count[y];
  const Wide<float> scale = wide_splat(tables.plan.box_scale);
  fill_row<uint8_t>(tables.row_values, out, [=](int64_t i, std::byte* to) HWY_ATTR {
    Four<Wide<int32_t>> sums = weigh(rows, weights, count, i, kBox ? 0 : 1 << 21);
    for (int64_t v = 0; v < 4; ++v) {
      sums[v] = kBox ? round_to<uint8_t>(hn::Mul(to_floats(sums[v]), scale))
                     : hn::ShiftRight<22>(sums[v]);
    }
    store(pack_in_order(sums[0], sums[1], sums[2], sums[3]), to);
  });
}

template <class Out>
HWY_FLATTEN void from_floats(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  const float* const weights = tables.plan.rows.real_of(y);
  const auto fill = [&](Rows from, const float* by, auto count) HWY_ATTR {
    fill_row<Out>(tables.row_values, out, [=](int64_t i, std::byte* to) HWY_ATTR {
      for (size_t line = 0; line < kWideBytes * sizeof(Out); line += 64) {
        prefetch(to + line, 1024);
      }
      const Four<Wide<float>> sums = weigh(from, by, count, i, 0.0F);
      for (int64_t v = 0; v < 4; ++v) {
        store_as<Out>(sums[v], to + v * kWideLanes * int64_t{sizeof(Out)});
      }
    });
  };
  if (const int64_t count = tables.plan.rows.count[y]; count != 2) {
    fill(rows, weights, count);
  } else {
    // No store can change these copies, so they stay in registers.
    const std::array two_rows{rows[0], rows[1]};
    const std::array two_weights{weights[0], weights[1]};
    fill(two_rows.data(), two_weights.data(), std::integral_constant<int64_t, 2>());
  }
}

VerticalKernel vertical_kernel(const CpuTables& tables) {
  switch (tables.plan.arithmetic) {
    case Arithmetic::kPillow: return from_bytes<Arithmetic::kPillow>;
    case Arithmetic::kTorchvision: return from_bytes<Arithmetic::kTorchvision>;
    case Arithmetic::kOpencvLinear: return from_shorts;
    case Arithmetic::kOpencvInteger: return from_ints<Arithmetic::kOpencvInteger>;
    case Arithmetic::kOpencvBox: return from_ints<Arithmetic::kOpencvBox>;
    default:
      return with_type(tables.plan.request.input.dtype,
                       []<class Out>(Out) { return VerticalKernel{from_floats<Out>}; });
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

VerticalKernel vertical_kernel(const CpuTables& tables) {
  if (tables.row_digits.digits > 0) return digit_kernel(tables);
  return PIXLANE_KERNEL(vertical_kernel)(tables);
}

}  // namespace pixlane::detail
#endif
