// The CPU kernel of the warps that interpolate in float32. A lane is a channel of one pixel.
#include <algorithm>
#include <array>
#include <cstring>

#include "core/dispatch.h"
#include "core/numbers.h"
#include "stages/warp/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/warp/warp_floats_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"
#include "stages/warp/project-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using PixelTag = hn::FixedTag<float, 4>;
using PixelIntsTag = hn::FixedTag<int32_t, 4>;
using Channels = hn::Vec<PixelTag>;

template <class T>
HWY_INLINE Channels load_channels(const std::byte* from) {
  const auto values = hn::LoadU(hn::FixedTag<T, 4>(), reinterpret_cast<const T*>(from));
  if constexpr (std::is_same_v<T, float>) {
    return values;
  } else {
    return hn::ConvertTo(PixelTag(), hn::PromoteTo(PixelIntsTag(), values));
  }
}

template <class T>
HWY_INLINE void store_channels(Channels values, std::byte* to) {
  const hn::FixedTag<T, 4> narrow;
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(values, narrow, reinterpret_cast<T*>(to));
  } else {
    const auto whole =
        std::is_same_v<T, uint8_t> ? hn::ConvertTo(PixelIntsTag(), values) : hn::NearestInt(values);
    hn::StoreU(hn::DemoteTo(narrow, whole), narrow, reinterpret_cast<T*>(to));
  }
}

template <int kTaps, class Tap>
HWY_INLINE Channels interpolate(const Tap& tap, float fraction) {
  const Channels t = hn::Set(PixelTag(), fraction);
  const Channels a = tap(0);
  const Channels b = tap(1);
  if constexpr (kTaps == 2) {
    return hn::Add(a, hn::Mul(hn::Sub(b, a), t));
  } else {
    const Channels c = tap(2);
    const Channels fall = hn::Sub(a, b);
    const Channels rise = hn::Sub(tap(3), c);
    const Channels bend =
        hn::Add(hn::Sub(hn::Add(fall, fall), rise), hn::Mul(t, hn::Sub(rise, fall)));
    return hn::Add(b, hn::Mul(t, hn::Add(hn::Sub(c, a), hn::Mul(t, bend))));
  }
}

/// For each pixel of a run, the pixel at or before its position, and how far past its centre that
/// is. The pixel is -2 if the position is outside.
struct Axis {
  alignas(64) std::array<int32_t, kRun> pixel;
  alignas(64) std::array<float, kRun> fraction;

  HWY_INLINE void set(int64_t i, Doubles position) {
    const Doubles from_centre = hn::Sub(position, splat(0.5));
    const Doubles before = hn::Floor(from_centre);
    store_narrowed(before, &pixel[i]);
    store_narrowed(hn::Sub(from_centre, before), &fraction[i]);
  }
};

template <class T, int kTaps>
void warp_run(const WarpStage& stage, const ImageView& in, int64_t y, int64_t x, int64_t count,
              int64_t ahead, std::byte* out) {
  Axis across;
  Axis down;
  project<true>(stage.map(), y, x, count, [&](int64_t i, Doubles at_x, Doubles at_y) HWY_ATTR {
    across.set(i, at_x);
    down.set(i, at_y);
  });
  const int64_t step = in.shape.pixel_bytes();
  const int64_t pitch = in.strides.row_bytes;
  const int64_t last_left = in.shape.width + 1 - kTaps - divide_up(4, in.shape.channels);
  const int64_t last_top = in.shape.height - kTaps;
  // Each pixel spoils those after it.
  alignas(64) std::array<std::byte, (kRun + 1) * sizeof(Pixel)> run;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t left = across.pixel[i] + 1 - kTaps / 2;
    const int64_t top = down.pixel[i] + 1 - kTaps / 2;
    std::byte* const to = &run[i * step];
    if (left < 0 || top < 0 || left > last_left || top > last_top) {
      const Pixel pixel = down.pixel[i] == -2 ? stage.request().fill : stage.pixel_at(in, y, x + i);
      std::memcpy(to, pixel.data(), sizeof(Pixel));
      continue;
    }
    const std::byte* const first = in.data + top * pitch + left * step;
    prefetch(first, ahead);
    const auto row = [&](int64_t j) HWY_ATTR {
      const auto tap = [&](int64_t k)
                           HWY_ATTR { return load_channels<T>(first + j * pitch + k * step); };
      return interpolate<kTaps>(tap, across.fraction[i]);
    };
    store_channels<T>(interpolate<kTaps>(row, down.fraction[i]), to);
  }
  std::copy_n(run.data(), count * step, out);
}

void warp(const WarpStage& stage, const ImageView& in, int64_t top, const MutableImageView& out) {
  const auto kernel = with_type(in.shape.dtype, [&]<class T>(T) {
    return stage.request().taps() == 2 ? &warp_run<T, 2> : &warp_run<T, 4>;
  });
  int64_t ahead = 0;
  for (int64_t first = 0; first < out.shape.height; first += kRun) {
    for (int64_t x = 0; x < out.shape.width; x += kRun) {
      ahead = stage.map().step_down(in, top + first, x).value_or(ahead);
      for (int64_t y = first; y < std::min(first + kRun, out.shape.height); ++y) {
        kernel(stage, in, top + y, x, std::min(kRun, out.shape.width - x), ahead, out.at(y, x));
      }
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void warp_in_floats(const WarpStage& stage, const ImageView& in, int64_t top,
                    const MutableImageView& out) {
  PIXLANE_KERNEL(warp)(stage, in, top, out);
}

}  // namespace pixlane::detail
#endif
