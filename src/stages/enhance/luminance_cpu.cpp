// `chroma_scale` and `relit` for planes.
#include "core/dispatch.h"
#include "stages/copy/planes.h"
#include "stages/enhance/enhance_job.h"
#include "stages/enhance/luminance.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/enhance/luminance_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// (above << kChromaBits) / below, rounded down. A float's quotient is never rounded up to a whole
/// number if the dividend fits its significand: so float for bytes, and double for uint16.
template <class T>
HWY_INLINE Ints quotient(Ints above, Ints below) {
  above = hn::ShiftLeft<kChromaBits>(above);
  below = hn::Max(below, splat(1));
  if constexpr (sizeof(T) == 1) {
    const Tag<float> d;
    return hn::ConvertTo(Tag<int32_t>(), hn::Div(hn::ConvertTo(d, above), hn::ConvertTo(d, below)));
  } else {
    const Tag<double> d;
    const hn::Half<Tag<int32_t>> half;
    const auto divided = [&](auto a, auto b) HWY_ATTR {
      return hn::DemoteTo(half, hn::Div(hn::PromoteTo(d, a), hn::PromoteTo(d, b)));
    };
    return hn::Combine(Tag<int32_t>(),
                       divided(hn::UpperHalf(half, above), hn::UpperHalf(half, below)),
                       divided(hn::LowerHalf(above), hn::LowerHalf(below)));
  }
}

template <class T>
HWY_FLATTEN void relight_as(const ImageView& in, const std::byte* luminance, uint32_t white,
                            const MutableImageView& out) {
  const auto* wanted = reinterpret_cast<const T*>(luminance);
  Planes<T> planes;
  auto& values = planes.values;
  const auto times = [](Ints v, int32_t weight) HWY_ATTR { return hn::Mul(v, splat(weight)); };
  planes.pass(in, &out, [&]() HWY_ATTR {
    const int64_t count = planes.count;
    if (in.shape.channels < 3) std::copy_n(wanted, count, values[0].begin());
    for (int64_t i = 0; i < count && in.shape.channels >= 3; i += kVectorBytes) {
      Four<Four<Ints>> results;
      for (int64_t v = 0; v < 4; ++v) {
        const int64_t x = i + v * kLanes;
        const Four<Ints> pixel{{load_as_ints<T>(&values[0][x]), load_as_ints<T>(&values[1][x]),
                                load_as_ints<T>(&values[2][x])}};
        const Ints weighed = hn::Add(hn::Add(times(pixel[0], 19595), times(pixel[1], 38470)),
                                     hn::Add(times(pixel[2], 7471), splat(1 << 15)));
        const Ints before = as<int32_t>(hn::ShiftRight<16>(as<uint32_t>(weighed)));
        const Ints after = load_as_ints<T>(wanted + x);
        const Ints highest = hn::Max(hn::Max(pixel[0], pixel[1]), pixel[2]);
        const Ints most = quotient<T>(hn::Sub(splat(static_cast<int32_t>(white)), after),
                                      hn::Sub(highest, before));
        const Ints scale = hn::IfThenElse(hn::Eq(after, before), splat(1 << kChromaBits),
                                          hn::Min(quotient<T>(after, before), most));
        for (int c = 0; c < 3; ++c) {
          const Ints chroma = hn::Mul(hn::Sub(pixel[c], before), scale);
          results[c][v] = hn::Add(
              after, hn::ShiftRight<kChromaBits>(hn::Add(chroma, splat(1 << (kChromaBits - 1)))));
        }
      }
      for (int c = 0; c < 3; ++c) store_run(results[c], &values[c][i]);
    }
    wanted += count;
  });
}

void relight_planes(const ImageView& in, const std::byte* luminance, uint32_t white,
                    const MutableImageView& out) {
  (in.shape.dtype == DType::kUint8 ? relight_as<uint8_t> : relight_as<uint16_t>)(in, luminance,
                                                                                 white, out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void relight(const ImageView& in, const std::byte* luminance, uint32_t white,
             const MutableImageView& out) {
  PIXLANE_KERNEL(relight_planes)(in, luminance, white, out);
}

}  // namespace pixlane::detail
#endif
