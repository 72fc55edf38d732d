// The CPU kernel of sharpening. It adds up three rows for a block of columns, and then three of
// those sums for each value.
#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/smooth/rules.h"
#include "stages/smooth/sharpen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/smooth/sharpen_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockValues = 2048;

/// Some values of a row. The rows above and below are `pitch` values away.
template <class T>
struct Run {
  const T* in;
  int64_t pitch;
  int64_t channels;
  int64_t count;
  T* out;
  float factor;
  float white;
};

template <class T>
void sharpen_plainly(const Run<T>& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    float sum = 0;
    for (int64_t x = i - run.channels; x <= i + run.channels; x += run.channels) {
      sum += static_cast<float>(run.in[x - run.pitch]) + static_cast<float>(run.in[x]) +
             static_cast<float>(run.in[x + run.pitch]);
    }
    run.out[i] = static_cast<T>(sharpened(run.in[i], sum, run.factor, run.white, sizeof(T)));
  }
}

void sharpen_run(const Run<uint8_t> run) {
  constexpr int64_t kHalves = kVectorBytes / 2;
  const auto widened = [](const uint8_t* from) HWY_ATTR {
    return hn::PromoteTo(Tag<int16_t>(), hn::LoadU(hn::Rebind<uint8_t, Tag<int16_t>>(), from));
  };
  alignas(64) std::array<int16_t, kBlockValues + kVectorBytes + 8> columns;
  const uint8_t* const first = run.in - run.channels;
  for_each_step<kHalves>(run.count + 2 * run.channels, [&](int64_t i) HWY_ATTR {
    store(hn::Add(hn::Add(widened(first + i - run.pitch), widened(first + i)),
                  widened(first + i + run.pitch)),
          &columns[i]);
  });
  const Floats factor = splat(run.factor);
  const auto blend = [&](int64_t i) HWY_ATTR {
    const Shorts value = widened(run.in + i);
    const Shorts sum =
        hn::Add(hn::Add(load<int16_t>(&columns[i]), load<int16_t>(&columns[i + run.channels])),
                hn::Add(load<int16_t>(&columns[i + 2 * run.channels]), hn::ShiftLeft<2>(value)));
    // 5042 / 2^16 divides by 13 exactly, for any sum of these bytes.
    const Shorts smooth = hn::MulHigh(hn::Add(sum, splat<int16_t>(6)), splat<int16_t>(5042));
    const auto in_floats = [&](Ints from, Ints towards) HWY_ATTR {
      const Floats start = hn::ConvertTo(Tag<float>(), from);
      const Floats away = hn::ConvertTo(Tag<float>(), hn::Sub(towards, from));
      return truncated(hn::Add(start, hn::Mul(factor, away)));
    };
    const Shorts zero = splat<int16_t>(0);
    const Tag<int16_t> d;
    return pack(in_floats(as<int32_t>(hn::InterleaveLower(d, smooth, zero)),
                          as<int32_t>(hn::InterleaveLower(d, value, zero))),
                in_floats(as<int32_t>(hn::InterleaveUpper(d, smooth, zero)),
                          as<int32_t>(hn::InterleaveUpper(d, value, zero))));
  };
  for_each_step<kVectorBytes>(run.count, [&](int64_t i) HWY_ATTR {
    store(pack_in_order(blend(i), blend(i + kHalves)), run.out + i);
  });
}

template <class T>
void sharpen_run(const Run<T> run) {
  alignas(64) std::array<float, kBlockValues + kVectorBytes + 8> columns;
  const T* const first = run.in - run.channels;
  for_each_step<kLanes>(run.count + 2 * run.channels, [&](int64_t i) HWY_ATTR {
    store(hn::Add(hn::Add(load_as_floats<T>(first + i - run.pitch), load_as_floats<T>(first + i)),
                  load_as_floats<T>(first + i + run.pitch)),
          &columns[i]);
  });
  const Floats zero = splat(0.0F);
  for_each_step<kLanes>(run.count, [&](int64_t i) HWY_ATTR {
    const Floats value = load_as_floats<T>(run.in + i);
    Floats sum = zero;
    for (int64_t k = 0; k < 3; ++k) sum = hn::Add(sum, load<float>(&columns[i + k * run.channels]));
    const Floats smooth = hn::Mul(hn::Add(sum, hn::Mul(splat(4.0F), value)), splat(1.0F / 13));
    const Floats result = hn::Add(smooth, hn::Mul(splat(run.factor), hn::Sub(value, smooth)));
    // NOLINTNEXTLINE(misc-const-correctness): it changes for floats.
    Floats held = hn::IfThenElseZero(hn::Gt(result, zero), hn::Min(result, splat(run.white)));
    if constexpr (std::is_same_v<T, float>) {
      const auto is_picture = hn::And(hn::And(hn::Ge(value, zero), hn::Le(value, splat(1.0F))),
                                      hn::And(hn::Ge(smooth, zero), hn::Le(smooth, splat(1.001F))));
      held = hn::IfThenElse(is_picture, held, result);
    }
    store_as<T>(held, run.out + i);
  });
}

void sharpen(float factor, float white, const ImageView& in, const MutableImageView& out) {
  with_type(in.shape.dtype, [&]<class T>(T) HWY_ATTR {
    const int64_t values = in.shape.width * in.shape.channels;
    for (int64_t y = 0; y < in.shape.height; ++y) {
      for (int64_t x = 0, count = 0; x < values; x += count) {
        // The last block takes what would be too little for a vector.
        count = values - x < kBlockValues + kVectorBytes ? values - x : kBlockValues;
        const Run<T> run{reinterpret_cast<const T*>(in.at(y)) + x,
                         in.strides.row_bytes / int64_t{sizeof(T)},
                         in.shape.channels,
                         count,
                         reinterpret_cast<T*>(out.at(y)) + x,
                         factor,
                         white};
        count < kVectorBytes ? sharpen_plainly(run) : sharpen_run(run);
      }
    }
  });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void sharpen_pixels(float factor, float white, const ImageView& in, const MutableImageView& out) {
  PIXLANE_KERNEL(sharpen)(factor, white, in, out);
}

}  // namespace pixlane::detail
#endif
