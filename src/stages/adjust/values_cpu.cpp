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

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Kind = Adjustment::Kind;
using Rgb = Four<Floats>;

HWY_INLINE Floats limited(Floats v, float white) {
  return hn::Min(hn::IfThenElseZero(hn::Gt(v, splat(0.0F)), v), splat(white));
}

HWY_INLINE Floats gray_of(const Rgb& rgb) {
  return hn::Add(hn::Add(hn::Mul(splat(0.299F), rgb[0]), hn::Mul(splat(0.587F), rgb[1])),
                 hn::Mul(splat(0.114F), rgb[2]));
}

HWY_INLINE void turn(Rgb& rgb, float amount) {
  const Floats high = hn::Max(hn::Max(rgb[0], rgb[1]), rgb[2]);
  const Floats range = hn::Sub(high, hn::Min(hn::Min(rgb[0], rgb[1]), rgb[2]));
  const auto by_highest = [&](Floats if_red, Floats if_green, Floats if_blue) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(rgb[0], high), if_red,
                          hn::IfThenElse(hn::Eq(rgb[1], high), if_green, if_blue));
  };
  const Floats lean =
      hn::Div(hn::Sub(by_highest(rgb[1], rgb[2], rgb[0]), by_highest(rgb[2], rgb[0], rgb[1])),
              hn::IfThenElse(hn::Gt(range, splat(0.0F)), range, splat(1.0F)));
  const Floats sixths =
      hn::Add(hn::Add(lean, by_highest(splat(0.0F), splat(2.0F), splat(4.0F))), splat(6 * amount));
  for (int c = 0; c < 3; ++c) {
    const Floats away = hn::Abs(hn::Sub(sixths, splat(2 * static_cast<float>(c))));
    const Floats around = hn::Min(away, hn::Abs(hn::Sub(away, splat(6.0F))));
    rgb[c] = hn::Sub(high, hn::Mul(range, limited(hn::Sub(around, splat(1.0F)), 1)));
  }
}

template <size_t kCount>
HWY_INLINE Floats series(const std::array<float, kCount>& terms, Floats x) {
  Floats sum = splat(terms[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < kCount; ++i) sum = hn::Add(hn::Mul(sum, x), splat(terms[i]));
  return sum;
}

HWY_INLINE Floats power(Floats x, float gamma) {
  // The mantissa is from 0.75 to 1.5.
  const Ints exponent = hn::ShiftRight<23>(hn::Sub(as<int32_t>(x), splat(0x3F400000)));
  const Floats mantissa = as<float>(hn::Sub(as<int32_t>(x), hn::ShiftLeft<23>(exponent)));
  const Floats t = hn::Div(hn::Sub(mantissa, splat(1.0F)), hn::Add(mantissa, splat(1.0F)));
  const Floats log = hn::Add(hn::ConvertTo(Tag<float>(), exponent),
                             hn::Mul(t, series(std::array LOG2_SERIES, hn::Mul(t, t))));
  const Floats wanted = hn::Max(hn::Mul(splat(gamma), log), splat(-125.0F));
  const Ints whole = hn::NearestInt(wanted);
  const Floats rest =
      series(std::array EXP2_SERIES, hn::Sub(wanted, hn::ConvertTo(Tag<float>(), whole)));
  return hn::IfThenElse(hn::Lt(x, splat(0x1p-126F)), splat(gamma == 0 ? 1.0F : 0.0F),
                        as<float>(hn::Add(as<int32_t>(rest), hn::ShiftLeft<23>(whole))));
}

template <int kColours>
HWY_INLINE void apply(const AdjustProgram::Step& step, float mean, float white, Rgb& rgb) {
  if (step.kind == Kind::kHue) {
    turn(rgb, step.amount);
  } else if (step.kind == Kind::kGamma) {
    for (int c = 0; c < kColours; ++c) {
      rgb[c] = hn::Mul(power(hn::Div(rgb[c], splat(white)), step.amount), splat(white));
    }
  } else {
    const Floats pivot = step.kind == Kind::kSaturation
                             ? gray_of(rgb)
                             : splat(step.kind == Kind::kContrast ? mean : 0);
    for (int c = 0; c < kColours; ++c) {
      rgb[c] = hn::Add(pivot, hn::Mul(splat(step.amount), hn::Sub(rgb[c], pivot)));
    }
  }
}

template <class T, int kColours>
int64_t adjust_planes(const AdjustProgram& program, DType dtype, bool sums, Planes<T>& planes) {
  const float white = program.white;
  alignas(64) std::array<int32_t, Planes<T>::kCapacity> levels;
  for (int64_t i = 0; i < planes.count; i += kLanes) {
    Rgb rgb{{splat(0.0F), splat(0.0F), splat(0.0F), splat(0.0F)}};
    for (int c = 0; c < kColours; ++c) {
      rgb[c] = limited(load_as_floats<T>(&planes.values[c][i]), white);
    }
    for (const AdjustProgram::Step& step : program.steps) {
      apply<kColours>(step, program.mean, white, rgb);
      for (int c = 0; c < kColours; ++c) {
        rgb[c] = limited(rgb[c], white);
        // Adding 2^23 leaves no room for a fraction.
        if constexpr (std::is_integral_v<T>) {
          rgb[c] = hn::Sub(hn::Add(rgb[c], splat(0x1p23F)), splat(0x1p23F));
        }
      }
    }
    if (sums) {
      store(hn::NearestInt(
                hn::Mul(kColours == 1 ? rgb[0] : gray_of(rgb), splat(levels_per_unit(dtype)))),
            &levels[i]);
    } else {
      for (int c = 0; c < kColours; ++c) store_as<T>(rgb[c], &planes.values[c][i]);
    }
  }
  int64_t sum = 0;
  for (int64_t i = 0; sums && i < planes.count; ++i) sum += levels[i];
  return sum;
}

template <class T>
int64_t adjust_as(const AdjustProgram& program, const ImageView& in, const MutableImageView* out) {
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

}  // namespace pixlane::detail
#endif
