// The CPU kernel of the colour adjustments, for uint16 and float32. It does the reference's
// operations in the reference's order.
#include <array>

#include "core/dispatch.h"
#include "stages/adjust/adjust.h"
#include "stages/adjust/adjust_job.h"
#include "stages/copy/planes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/adjust/values_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Kind = Adjustment::Kind;
using Rgb = Four<Wide<float>>;

// These two choose between zeros as the reference does, on every processor.
HWY_INLINE Wide<float> least(Wide<float> a, Wide<float> b) {
  return hn::IfThenElse(hn::Lt(a, b), a, b);
}
HWY_INLINE Wide<float> most(Wide<float> a, Wide<float> b) {
  return hn::IfThenElse(hn::Gt(a, b), a, b);
}

HWY_INLINE Wide<float> limited(Wide<float> v, float white) {
  return hn::Min(hn::IfThenElseZero(hn::Gt(v, wide_splat(0.0F)), v), wide_splat(white));
}

HWY_INLINE Wide<float> gray_of(const Rgb& rgb) {
  return hn::Add(hn::Add(hn::Mul(wide_splat(0.299F), rgb[0]), hn::Mul(wide_splat(0.587F), rgb[1])),
                 hn::Mul(wide_splat(0.114F), rgb[2]));
}

template <bool kBounded>
HWY_INLINE void turn(Rgb& rgb, float amount) {
  const Wide<float> high =
      kBounded ? hn::Max(hn::Max(rgb[0], rgb[1]), rgb[2]) : most(most(rgb[0], rgb[1]), rgb[2]);
  const Wide<float> low =
      kBounded ? hn::Min(hn::Min(rgb[0], rgb[1]), rgb[2]) : least(least(rgb[0], rgb[1]), rgb[2]);
  const Wide<float> range = hn::Sub(high, low);
  const auto by_highest = [&](Wide<float> if_red, Wide<float> if_green,
                              Wide<float> if_blue) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(rgb[0], high), if_red,
                          hn::IfThenElse(hn::Eq(rgb[1], high), if_green, if_blue));
  };
  const Wide<float> lean =
      hn::Div(hn::Sub(by_highest(rgb[1], rgb[2], rgb[0]), by_highest(rgb[2], rgb[0], rgb[1])),
              hn::IfThenElse(hn::Gt(range, wide_splat(0.0F)), range, wide_splat(1.0F)));
  const Wide<float> sixths =
      hn::Add(hn::Add(lean, by_highest(wide_splat(0.0F), wide_splat(2.0F), wide_splat(4.0F))),
              wide_splat(6 * amount));
  for (int c = 0; c < 3; ++c) {
    const Wide<float> away = hn::Abs(hn::Sub(sixths, wide_splat(2 * static_cast<float>(c))));
    const Wide<float> around = hn::Min(away, hn::Abs(hn::Sub(away, wide_splat(6.0F))));
    rgb[c] = hn::Sub(high, hn::Mul(range, limited(hn::Sub(around, wide_splat(1.0F)), 1)));
  }
}

template <size_t kCount>
HWY_INLINE Wide<float> series(const std::array<float, kCount>& terms, Wide<float> x) {
  Wide<float> sum = wide_splat(terms[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < kCount; ++i) sum = hn::Add(hn::Mul(sum, x), wide_splat(terms[i]));
  return sum;
}

HWY_INLINE Wide<float> power(Wide<float> x, float gamma) {
  // The mantissa is from 0.75 to 1.5.
  const Wide<int32_t> exponent =
      hn::ShiftRight<23>(hn::Sub(as<int32_t>(x), wide_splat(0x3F400000)));
  const Wide<float> mantissa = as<float>(hn::Sub(as<int32_t>(x), hn::ShiftLeft<23>(exponent)));
  const Wide<float> t =
      hn::Div(hn::Sub(mantissa, wide_splat(1.0F)), hn::Add(mantissa, wide_splat(1.0F)));
  const Wide<float> log = hn::Add(hn::ConvertTo(WideTag<float>(), exponent),
                                  hn::Mul(t, series(std::array LOG2_SERIES, hn::Mul(t, t))));
  const Wide<float> wanted =
      hn::Min(hn::Max(hn::Mul(wide_splat(gamma), log), wide_splat(-125.0F)), wide_splat(125.0F));
  const Wide<int32_t> whole = hn::NearestInt(wanted);
  const Wide<float> rest =
      series(std::array EXP2_SERIES, hn::Sub(wanted, hn::ConvertTo(WideTag<float>(), whole)));
  return hn::IfThenElse(hn::Lt(x, wide_splat(0x1p-126F)), wide_splat(gamma == 0 ? 1.0F : 0.0F),
                        as<float>(hn::Add(as<int32_t>(rest), hn::ShiftLeft<23>(whole))));
}

template <int kColours>
HWY_INLINE void apply(const AdjustProgram::Step& step, float mean, float white, Rgb& rgb) {
  if (step.kind == Kind::kHue) {
    turn<true>(rgb, step.amount);
  } else if (step.kind == Kind::kGamma) {
    for (int c = 0; c < kColours; ++c) {
      rgb[c] = hn::Mul(power(hn::Div(rgb[c], wide_splat(white)), step.amount), wide_splat(white));
    }
  } else {
    const Wide<float> pivot = step.kind == Kind::kSaturation
                                  ? gray_of(rgb)
                                  : wide_splat(step.kind == Kind::kContrast ? mean : 0);
    for (int c = 0; c < kColours; ++c) {
      rgb[c] = hn::Add(pivot, hn::Mul(wide_splat(step.amount), hn::Sub(rgb[c], pivot)));
    }
  }
}

template <class T, int kColours>
int64_t adjust_planes(const AdjustProgram& program, DType dtype, bool sums, Planes<T>& planes) {
  const float white = program.white;
  alignas(64) std::array<int32_t, Planes<T>::kCapacity> levels;
  for (int64_t i = 0; i < planes.count; i += kWideLanes) {
    Rgb rgb{{wide_splat(0.0F), wide_splat(0.0F), wide_splat(0.0F), wide_splat(0.0F)}};
    for (int c = 0; c < kColours; ++c) {
      rgb[c] = limited(load_as_floats<T, kWideBytes>(&planes.values[c][i]), white);
    }
    for (const AdjustProgram::Step& step : program.steps) {
      apply<kColours>(step, program.mean, white, rgb);
      for (int c = 0; c < kColours; ++c) {
        rgb[c] = limited(rgb[c], white);
        // Adding 2^23 leaves no room for a fraction.
        if constexpr (std::is_integral_v<T>) {
          rgb[c] = hn::Sub(hn::Add(rgb[c], wide_splat(0x1p23F)), wide_splat(0x1p23F));
        }
      }
    }
    if (sums) {
      store(hn::NearestInt(
                hn::Mul(kColours == 1 ? rgb[0] : gray_of(rgb), wide_splat(levels_per_unit(dtype)))),
            &levels[i]);
    } else {
      for (int c = 0; c < kColours; ++c) store_as<T>(rgb[c], &planes.values[c][i]);
    }
  }
  int64_t sum = 0;
  for (int64_t i = 0; sums && i < planes.count; ++i) sum += levels[i];
  return sum;
}

/// Brightness or contrast alone treats every value alike, so it needs no planes.
template <class T>
void scale_values(const AdjustProgram& program, const ImageView& in, const MutableImageView& out) {
  const Wide<float> pivot = wide_splat(program.steps[0].kind == Kind::kContrast ? program.mean : 0);
  const Wide<float> amount = wide_splat(program.steps[0].amount);
  const auto scaled = [=, white = program.white](Wide<float> v) HWY_ATTR {
    return limited(hn::Add(pivot, hn::Mul(amount, hn::Sub(limited(v, white), pivot))), white);
  };
  map_values<T>(
      in, out, in.shape.channels % 2 == 0 ? in.shape.channels : 0, [=](Wide<T> v) HWY_ATTR {
        if constexpr (std::is_same_v<T, float>) {
          return scaled(v);
        } else {
          // Adding 2^23 leaves the rounded integer in the low bits.
          const auto level = [=](Wide<uint32_t> half) HWY_ATTR {
            return as<uint32_t>(hn::Add(scaled(hn::ConvertTo(WideTag<float>(), as<int32_t>(half))),
                                        wide_splat(0x1p23F)));
          };
          const Wide<uint32_t> both = as<uint32_t>(v);
          return hn::OddEven(as<T>(hn::ShiftLeft<16>(level(hn::ShiftRight<16>(both)))),
                             as<T>(level(hn::And(both, wide_splat(0xFFFFU)))));
        }
      });
}

template <int kColours>
HWY_INLINE auto has_data(const Rgb& rgb) {
  auto all = hn::Lt(hn::Abs(rgb[0]), wide_splat(LEAST_MISSING));
  for (int c = 1; c < kColours; ++c) {
    all = hn::And(all, hn::Lt(hn::Abs(rgb[c]), wide_splat(LEAST_MISSING)));
  }
  return all;
}

template <int kColours>
HWY_INLINE Rgb load_colours(const Planes<float>& planes, int64_t i) {
  Rgb rgb{{wide_splat(0.0F), wide_splat(0.0F), wide_splat(0.0F), wide_splat(0.0F)}};
  for (int c = 0; c < kColours; ++c) rgb[c] = load<float, kWideBytes>(&planes.values[c][i]);
  return rgb;
}

/// See `adjust_unbounded` in rules.h.
template <int kColours>
HWY_INLINE void adjust_unbounded_once(Kind kind, float amount, float mean, Rgb& rgb) {
  if (kind == Kind::kHue && amount != 0) turn<false>(rgb, amount);
  const Wide<float> pivot =
      kind == Kind::kSaturation ? gray_of(rgb) : wide_splat(kind == Kind::kContrast ? mean : 0);
  for (int c = 0; c < kColours; ++c) {
    if (kind == Kind::kGamma && amount != 1) {
      const Wide<float> size = power(hn::Abs(rgb[c]), amount);
      rgb[c] = hn::IfThenElse(hn::Lt(rgb[c], wide_splat(0.0F)), hn::Neg(size), size);
    } else if (kind < Kind::kHue && amount != 1) {
      rgb[c] = hn::Add(pivot, hn::Mul(wide_splat(amount), hn::Sub(rgb[c], pivot)));
    }
    rgb[c] = least(most(rgb[c], wide_splat(-MOST_UNBOUNDED)), wide_splat(MOST_UNBOUNDED));
  }
}

template <int kColours>
void adjust_unbounded_planes(const AdjustProgram& program, Planes<float>& planes) {
  for (int64_t i = 0; i < planes.count; i += kWideLanes) {
    const Rgb stored = load_colours<kColours>(planes, i);
    Rgb rgb = stored;
    for (const auto& [kind, amount] : program.steps) {
      adjust_unbounded_once<kColours>(kind, amount, program.mean, rgb);
    }
    const auto changes = has_data<kColours>(stored);
    for (int c = 0; c < kColours; ++c) {
      store(hn::IfThenElse(changes, rgb[c], stored[c]), &planes.values[c][i]);
    }
  }
}

void adjust_unbounded_rows(const AdjustProgram& program, const ImageView& in,
                           const MutableImageView& out) {
  const auto kernel =
      in.shape.channels < 3 ? adjust_unbounded_planes<1> : adjust_unbounded_planes<3>;
  Planes<float> planes;
  planes.pass(in, &out, [&] { kernel(program, planes); });
}

/// See `add_to_unbounded_mean` in rules.h. Each digit is summed in two halves, so that a lane holds
/// a whole plane's.
template <int kColours>
void add_digits(const Planes<float>& planes, RangeSums& sums) {
  constexpr int kDigits = kRangeSums - kFirstDigit;
  Wide<int32_t> counted = wide_splat(0);
  Four<Wide<int32_t>> high{{counted, counted, counted, counted}};
  Four<Wide<int32_t>> low = high;
  for (int64_t i = 0; i < planes.count; i += kWideLanes) {
    const Rgb rgb = load_colours<kColours>(planes, i);
    const auto counts =
        hn::And(has_data<kColours>(rgb),
                hn::FirstN(WideTag<float>(), HWY_MIN(planes.count - i, kWideLanes)));
    counted = hn::Sub(counted, as<int32_t>(hn::VecFromMask(WideTag<float>(), counts)));
    Wide<float> rest = hn::IfThenElseZero(
        counts, hn::Mul(kColours == 1 ? rgb[0] : gray_of(rgb), wide_splat(0x1p-28F)));
#pragma GCC unroll 3
    for (int k = 0; k < kDigits; ++k) {
      const Wide<int32_t> digit = truncated(rest);
      high[k] = hn::Add(high[k], hn::ShiftRight<14>(digit));
      low[k] = hn::Add(low[k], hn::And(digit, wide_splat(0x3FFF)));
      rest = hn::Mul(hn::Sub(rest, hn::ConvertTo(WideTag<float>(), digit)), wide_splat(0x1p28F));
    }
  }
  const auto total = [](Wide<int32_t> v) HWY_ATTR {
    return int64_t{hn::GetLane(hn::SumOfLanes(WideTag<int32_t>(), v))};
  };
  sums[kPixelsWithData] += total(counted);
  for (int k = 0; k < kDigits; ++k) {
    sums[kFirstDigit + k] += total(high[k]) * (1 << 14) + total(low[k]);
  }
}

bool has_outliers(const ImageView& in) {
  const int channels = in.shape.channels;
  const int64_t count = in.shape.width * channels;
  const Wide<int32_t> last = wide_splat(channels % 2 == 0 ? channels - 1 : -1);
  const auto is_kept = hn::RebindMask(WideTag<float>(),
                                      hn::Eq(hn::And(hn::Iota(WideTag<int32_t>(), 0), last), last));
  const auto is_out = [](const float* values) HWY_ATTR {
    const Wide<float> v = load<float, kWideBytes>(values);
    return hn::Not(hn::And(hn::Ge(v, wide_splat(LOWEST_IN_A_PICTURE)),
                           hn::Le(v, wide_splat(HIGHEST_IN_A_PICTURE))));
  };
  auto found = hn::FirstN(WideTag<float>(), 0);
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const row = reinterpret_cast<const float*>(in.at(y));
    if (count < kWideLanes) {
      std::array<float, kWideLanes> spare{};
      std::copy_n(row, count, spare.begin());
      found = hn::Or(found, is_out(spare.data()));
      continue;
    }
    int64_t i = 0;
    for (; i + 2 * kWideLanes < count; i += 2 * kWideLanes) {
      found = hn::Or(found, hn::Or(is_out(row + i), is_out(row + i + kWideLanes)));
    }
    found = hn::Or(found, hn::Or(is_out(row + HWY_MIN(i, count - kWideLanes)),
                                 is_out(row + count - kWideLanes)));
  }
  return !hn::AllFalse(WideTag<float>(), hn::AndNot(is_kept, found));
}

void add_range(const ImageView& in, bool needs_mean, RangeSums& sums) {
  if (sums[kOutliers] == 0 && has_outliers(in)) sums[kOutliers] = 1;
  if (!needs_mean) return;
  const auto kernel = in.shape.channels < 3 ? add_digits<1> : add_digits<3>;
  Planes<float> planes;
  planes.pass(in, nullptr, [&] { kernel(planes, sums); });
}

template <class T>
int64_t adjust_as(const AdjustProgram& program, const ImageView& in, const MutableImageView* out) {
  if (out != nullptr && program.steps.size() == 1 && program.steps[0].kind <= Kind::kContrast) {
    scale_values<T>(program, in, *out);
    return 0;
  }
  const auto kernel = in.shape.channels < 3 ? adjust_planes<T, 1> : adjust_planes<T, 3>;
  int64_t sum = 0;
  Planes<T> planes;
  planes.pass(in, out, [&] { sum += kernel(program, in.shape.dtype, out == nullptr, planes); });
  return sum;
}

int64_t adjust(const AdjustProgram& program, const ImageView& in, const MutableImageView* out) {
  return (in.shape.dtype == DType::kUint16 ? adjust_as<uint16_t> : adjust_as<float>)(program, in,
                                                                                     out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

int64_t adjust_values(const AdjustProgram& program, const ImageView& in,
                      const MutableImageView* out) {
  return PIXLANE_KERNEL(adjust)(program, in, out);
}

void adjust_unbounded_values(const AdjustProgram& program, const ImageView& in,
                             const MutableImageView& out) {
  PIXLANE_KERNEL(adjust_unbounded_rows)(program, in, out);
}

// NOLINTNEXTLINE(misc-const-correctness): the kernel changes them.
void add_float_range(const ImageView& in, bool needs_mean, RangeSums& sums) {
  PIXLANE_KERNEL(add_range)(in, needs_mean, sums);
}

}  // namespace pixlane::detail
#endif
