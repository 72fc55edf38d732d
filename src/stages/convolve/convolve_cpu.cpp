// Each kernel keeps four vectors of sums for each of its two rows in registers.
#include "stages/convolve/convolve_cpu.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/dispatch.h"
#include "core/views.h"
#include "stages/convolve/convolve_job.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/convolve/convolve_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Rows = RowPairFilter::Rows;

/// Fills `count` values of T in each row with `run(i, upper, lower)`, which writes `kStep` of them.
template <class T, int64_t kStep, class Run>
HWY_INLINE void fill_rows(int64_t count, const RowPair& out, const Run& run) {
  static_assert(kStep <= kRunValues);
  alignas(64) std::array<T, 2 * kStep> spare;
  const bool is_short = count < kStep;
  T* const upper = is_short ? spare.data() : reinterpret_cast<T*>(out[0]);
  T* const lower = is_short ? &spare[kStep] : reinterpret_cast<T*>(out[1]);
  for_each_step<kStep>(is_short ? kStep : count,
                       [&](int64_t i) HWY_ATTR { run(i, upper + i, lower + i); });
  if (!is_short) return;
  std::copy_n(upper, count, reinterpret_cast<T*>(out[0]));
  std::copy_n(lower, count, reinterpret_cast<T*>(out[1]));
}

/// `Pass::result` for sums that began at its start.
class Rounding {
 public:
  HWY_INLINE explicit Rounding(const Pass& pass)
      : shift_(splat(pass.shift)), bits_(pass.shift), ties_to_even_(pass.ties_to_even) {}

  /// In each block, the results of `sums[0]` and `sums[1]`, and those of the other two.
  HWY_INLINE void operator()(Four<Ints> sums, Shorts& low, Shorts& high) const {
    if (ties_to_even_) {
      for (int v = 0; v < 4; ++v) sums[v] = hn::Sub(sums[v], hn::And(shifted(sums[v]), splat(1)));
    }
    low = pack(shifted(sums[0]), shifted(sums[1]));
    high = pack(shifted(sums[2]), shifted(sums[3]));
  }

 private:
  [[nodiscard]] HWY_INLINE Ints shifted(Ints v) const {
    return PIXLANE_X86_256 ? hn::Shr(v, shift_) : hn::ShiftRightSame(v, bits_);
  }

  Ints shift_;
  int bits_;
  bool ties_to_even_;
};

/// Bytes of two rows are paired, and each pair has weights for the upper result and the lower.
template <class Out, bool kOneColumn>
HWY_FLATTEN void from_bytes(const RowPairFilter& filter, Rows rows, int64_t count,
                            const RowPair& out) {
  const Tag<uint8_t> d;
  const Ints start = splat(static_cast<int32_t>(filter.pass->start));
  const Rounding round(*filter.pass);
  const Rows last_pair = rows + filter.pass->height / 2 * 2;
  const int64_t step = filter.channels;
  const int64_t reach = filter.pass->width * step;
  const int32_t* const table = filter.pairs.data();
  const auto finish = [&](const Four<Ints>& sums, Out* to) HWY_ATTR {
    Shorts low;
    Shorts high;
    round(sums, low, high);
    if constexpr (sizeof(Out) == 1) {
      store(pack(low, high), to);
    } else {
      store_blocks(low, to, to + 16);
      store_blocks(high, to + 8, to + 24);
    }
  };
  fill_rows<Out, kVectorBytes>(count, out, [&](int64_t i, Out* to_upper, Out* to_lower) HWY_ATTR {
    Four<Ints> upper{{start, start, start, start}};
    Four<Ints> lower = upper;
    const int32_t* weights = table;
    for (Rows pair = rows; pair <= last_pair; pair += 2) {
      const std::byte* const above = pair[0];
      const std::byte* const below = pair[1];
      int64_t x = i;
      do {
        const Ints for_upper = splat(weights[0]);
        const Ints for_lower = splat(weights[1]);
        const auto add = [&](int v, Bytes values) HWY_ATTR {
          upper[v] = hn::Add(upper[v], dot_pairs(values, for_upper));
          lower[v] = hn::Add(lower[v], dot_pairs(values, for_lower));
        };
        const Bytes a = load<uint8_t>(above + x);
        const Bytes b = load<uint8_t>(below + x);
        const Bytes left = hn::InterleaveLower(d, a, b);
        const Bytes right = hn::InterleaveUpper(d, a, b);
        add(0, hn::InterleaveLower(d, left, hn::Zero(d)));
        add(1, hn::InterleaveUpper(d, left, hn::Zero(d)));
        add(2, hn::InterleaveLower(d, right, hn::Zero(d)));
        add(3, hn::InterleaveUpper(d, right, hn::Zero(d)));
        weights += 2;
        x += step;
      } while (!kOneColumn && x < i + reach);
    }
    finish(upper, to_upper);
    finish(lower, to_lower);
  });
}

/// Values of neighbouring pixels are paired. An odd last one has a partner without weight.
HWY_FLATTEN void from_shorts(const RowPairFilter& filter, Rows rows, int64_t count,
                             const RowPair& out) {
  const Tag<int16_t> d;
  const Ints start = splat(static_cast<int32_t>(filter.pass->start));
  const Rounding round(*filter.pass);
  const int64_t step = filter.channels;
  const std::span table(filter.pairs);
  const auto* const upper_line = reinterpret_cast<const int16_t*>(rows[0]);
  const auto* const lower_line = reinterpret_cast<const int16_t*>(rows[1]);
  const auto add = [&](Four<Ints>& sums, const int16_t* from, Ints weights) HWY_ATTR {
    for (int64_t half = 0; half < 2; ++half) {
      const Shorts a = load<int16_t>(from + half * 2 * kLanes);
      const Shorts b = load<int16_t>(from + half * 2 * kLanes + step);
      Ints& left = sums[2 * half];
      Ints& right = sums[2 * half + 1];
      left = hn::Add(left, dot_pairs(hn::InterleaveLower(d, a, b), weights));
      right = hn::Add(right, dot_pairs(hn::InterleaveUpper(d, a, b), weights));
    }
  };
  const auto finish = [&](const Four<Ints>& sums, uint8_t* to) HWY_ATTR {
    Shorts low;
    Shorts high;
    round(sums, low, high);
    store(pack_in_order(low, high), to);
  };
  fill_rows<uint8_t, kVectorBytes>(count, out,
                                   [&](int64_t i, uint8_t* to_upper, uint8_t* to_lower) HWY_ATTR {
                                     Four<Ints> upper{{start, start, start, start}};
                                     Four<Ints> lower = upper;
                                     for (const int32_t pair : table) {
                                       add(upper, upper_line + i, splat(pair));
                                       add(lower, lower_line + i, splat(pair));
                                       i += 2 * step;
                                     }
                                     finish(upper, to_upper);
                                     finish(lower, to_lower);
                                   });
}

template <class Real, class In>
HWY_INLINE Vector<Real> load_real(const In* from) {
  if constexpr (std::is_same_v<In, Real>) {
    return load<Real>(from);
  } else {
    const Tag<double> d;
    return hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<int32_t, Tag<double>>(),
                                          hn::LoadU(hn::Rebind<In, Tag<double>>(), from)));
  }
}

/// Doubles are rounded to even.
template <class Real, class Out>
HWY_INLINE void store_real(Vector<Real> v, Out* to) {
  if constexpr (std::is_same_v<Real, float>) {
    store(v, to);
  } else if constexpr (std::is_same_v<Out, double>) {
    store(hn::Round(v), to);
  } else {
    const hn::Rebind<Out, Tag<double>> narrow;
    v = hn::Round(hn::Min(hn::Max(v, splat(0.0)), splat<double>(hwy::LimitsMax<Out>())));
    hn::StoreU(hn::DemoteTo(narrow, hn::DemoteTo(hn::Rebind<int32_t, Tag<double>>(), v)), narrow,
               to);
  }
}

/// Down a column of weights, each row that is loaded serves the upper result with one weight and
/// the lower with the one before.
template <class Real, class In, class Out>
HWY_FLATTEN void in_reals(const RowPairFilter& filter, Rows rows, int64_t count,
                          const RowPair& out) {
  constexpr int64_t kEach = kVectorBytes / sizeof(Real);
  using Reals = Vector<Real>;
  const int64_t height = filter.pass->height;
  const int64_t step = filter.channels;
  const int64_t reach = filter.pass->width * step;
  const Real* table = nullptr;
  if constexpr (std::is_same_v<Real, float>) {
    table = filter.floats.data();
  } else {
    table = filter.doubles.data();
  }
  const auto value = [](const std::byte* row, int64_t x, int64_t v) HWY_ATTR {
    return load_real<Real>(reinterpret_cast<const In*>(row) + x + v * kEach);
  };
  const auto add = [](Reals& sum, Reals weight, Reals values)
                       HWY_ATTR { sum = hn::Add(sum, hn::Mul(weight, values)); };
  fill_rows<Out, 4 * kEach>(count, out, [&](int64_t i, Out* to_upper, Out* to_lower) HWY_ATTR {
    const Reals zero = splat<Real>(0);
    Four<Reals> upper{{zero, zero, zero, zero}};
    Four<Reals> lower = upper;
    const Real* weights = table;
    for (int64_t top = 0; top < height; top += kBlockRows) {
      const int64_t bottom = HWY_MIN(top + kBlockRows, height);
      for (int64_t x = i; x < i + reach; x += step) {
        Reals weight = splat(*weights++);
        for (int v = 0; v < 4; ++v) add(upper[v], weight, value(rows[top], x, v));
        for (int64_t y = top + 1; y < bottom; ++y) {
          const Reals next = splat(*weights++);
          for (int v = 0; v < 4; ++v) {
            const Reals values = value(rows[y], x, v);
            add(lower[v], weight, values);
            add(upper[v], next, values);
          }
          weight = next;
        }
        for (int v = 0; v < 4; ++v) add(lower[v], weight, value(rows[bottom], x, v));
      }
    }
    for (int64_t v = 0; v < 4; ++v) store_real<Real>(upper[v], to_upper + v * kEach);
    for (int64_t v = 0; v < 4; ++v) store_real<Real>(lower[v], to_lower + v * kEach);
  });
}

using RowPairKernel = decltype(RowPairFilter::kernel);

template <class T>
RowPairKernel wide_kernel(Turn turn) {
  if (turn == Turn::kOnly) return in_reals<double, T, T>;
  return turn == Turn::kFirst ? in_reals<double, T, double> : in_reals<double, double, T>;
}

RowPairKernel row_pair_kernel(Summing summing, DType dtype, Turn turn, bool one_column) {
  if (summing == Summing::kFloat) return in_reals<float, float, float>;
  if (summing == Summing::kWide) {
    return dtype == DType::kUint8 ? wide_kernel<uint8_t>(turn) : wide_kernel<uint16_t>(turn);
  }
  if (turn == Turn::kOnly)
    return one_column ? from_bytes<uint8_t, true> : from_bytes<uint8_t, false>;
  return turn == Turn::kFirst ? from_bytes<int16_t, true> : from_shorts;
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {
namespace {

std::vector<int32_t> paired_weights(const Pass& pass, Turn turn) {
  const auto at = [&](int64_t y, int64_t x) {
    return static_cast<uint32_t>(y >= 0 && y < pass.height && x < pass.width ? pass.at(y, x) : 0);
  };
  std::vector<int32_t> pairs;
  const auto add = [&](uint32_t low, uint32_t high) {
    pairs.push_back(static_cast<int32_t>((low & 0xFFFF) | high << 16));
  };
  if (turn == Turn::kSecond) {
    for (int64_t x = 0; x < pass.width; x += 2) add(at(0, x), at(0, x + 1));
    return pairs;
  }
  for (int64_t y = 0; y <= pass.height; y += 2) {
    for (int64_t x = 0; x < pass.width; ++x) {
      add(at(y, x), at(y + 1, x));
      add(at(y - 1, x), at(y, x));
    }
  }
  return pairs;
}

}  // namespace

RowPairFilter row_pair_filter(Summing summing, const Pass& pass, const Shape& image, Turn turn) {
  RowPairFilter filter;
  filter.kernel = PIXLANE_KERNEL(row_pair_kernel)(summing, image.dtype, turn, pass.width == 1);
  filter.pass = &pass;
  filter.channels = image.channels;
  if (summing == Summing::kShort) {
    filter.pairs = paired_weights(pass, turn);
    return filter;
  }
  for (int64_t top = 0; top < pass.height; top += kBlockRows) {
    for (int64_t x = 0; x < pass.width; ++x) {
      for (int64_t y = top; y < std::min(top + kBlockRows, pass.height); ++y) {
        summing == Summing::kFloat
            ? filter.floats.push_back(std::bit_cast<float>(pass.at(y, x)))
            : filter.doubles.push_back(std::ldexp(pass.at(y, x), -pass.shift));
      }
    }
  }
  return filter;
}

}  // namespace pixlane::detail
#endif
