// The CPU kernel of the warps that interpolate in float32.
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

/// Four values from `first` in block 0, and from `second` in block 1 if there is one.
template <class T>
HWY_INLINE Floats load_fours(const std::byte* first, [[maybe_unused]] const std::byte* second) {
  if constexpr (std::is_same_v<T, float>) {
    return as<float>(load_blocks(first, second));
  } else {
#if PIXLANE_X86_256
    const hn::FixedTag<T, 4> four;
    const auto both =
        hn::Combine(hn::FixedTag<T, 8>(), hn::LoadU(four, reinterpret_cast<const T*>(second)),
                    hn::LoadU(four, reinterpret_cast<const T*>(first)));
    return hn::ConvertTo(Tag<float>(), hn::PromoteTo(Tag<int32_t>(), both));
#else
    return load_as_floats<T>(first);
#endif
  }
}

/// Pillow truncates to bytes, and the rest is rounded.
template <class T>
HWY_INLINE void store_values(Floats values, std::byte* to) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    store_as<T>(hn::ConvertTo(Tag<int32_t>(), values), to);
  } else {
    store_as<T>(values, to);
  }
}

template <int kTaps, class Tap>
HWY_INLINE Floats interpolate(const Tap& tap, Floats t) {
  const Floats a = tap(0);
  const Floats b = tap(1);
  if constexpr (kTaps == 2) {
    return hn::Add(a, hn::Mul(hn::Sub(b, a), t));
  } else {
    const Floats c = tap(2);
    const Floats fall = hn::Sub(a, b);
    const Floats rise = hn::Sub(tap(3), c);
    const Floats bend =
        hn::Add(hn::Sub(hn::Add(fall, fall), rise), hn::Mul(t, hn::Sub(rise, fall)));
    return hn::Add(b, hn::Mul(t, hn::Add(hn::Sub(c, a), hn::Mul(t, bend))));
  }
}

/// For each pixel of a run, the pixel at or before its position, and how far past its centre that
/// is. The pixel is -2 if the position is outside.
struct Axis {
  alignas(64) std::array<int32_t, kRun> pixel;
  alignas(64) std::array<float, kRun> fraction;
};

/// Fills an axis from its positions, as `project` gives them.
class AxisFiller {
 public:
  HWY_INLINE explicit AxisFiller(Axis& axis) : pixel_(axis.pixel), fraction_(axis.fraction) {}

  HWY_INLINE void operator()(int64_t i, Doubles position) {
    const Doubles from_centre = hn::Sub(position, wide_splat(0.5));
    const Doubles before = hn::Floor(from_centre);
    pixel_(i, before);
    fraction_(i, hn::Sub(from_centre, before));
  }

 private:
  Narrower<int32_t> pixel_;
  Narrower<float> fraction_;
};

/// Where the pixels of a run are.
struct Taps {
  Axis across;
  Axis down;
  alignas(64) std::array<int32_t, kRun> offsets;  ///< Of first taps; 0 where either bit is set.
  uint64_t outside = 0;
  uint64_t unsafe = 0;
  int64_t ahead = 0;  ///< See `SourceMap::step_down`.
};

constexpr int64_t taps_in_a_load(int64_t value_bytes) { return 4 / value_bytes; }

/// `count` is a multiple of `kLanes`.
template <bool kNearEdge>
HWY_FLATTEN void locate(const WarpStage& stage, const ImageView& in, int64_t y, int64_t x,
                        int64_t count, Taps& taps) {
  AxisFiller put_x(taps.across);
  AxisFiller put_y(taps.down);
  project<kNearEdge>(stage.map(), y, x, count, [&](int64_t i, Doubles at_x, Doubles at_y) HWY_ATTR {
    put_x(i, at_x);
    put_y(i, at_y);
  });
  const auto each = [](int64_t value) HWY_ATTR { return splat(static_cast<int32_t>(value)); };
  // For gray, one load of four values holds a whole row of taps. Colour has loads of 16 bytes.
  const int length = stage.request().taps();
  const int channels = in.shape.channels;
  const int64_t last_load = std::max(length - taps_in_a_load(size_of(in.shape.dtype)), int64_t{0});
  const Ints last_left =
      each(in.shape.width -
           (channels == 1 ? 4 : last_load + divide_up<int64_t>(16, in.shape.pixel_bytes())));
  const Ints last_top = each(offsets_fit(in) ? in.shape.height - length : -1);
  const Ints back = each(length / 2 - 1);
  const Ints pitch = each(in.strides.row_bytes);
  const Ints step = each(in.shape.pixel_bytes());
  uint64_t outside = 0;
  uint64_t unusable = 0;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Ints row = load<int32_t>(&taps.down.pixel[i]);
    const Ints left = hn::Sub(load<int32_t>(&taps.across.pixel[i]), back);
    const Ints top = hn::Sub(row, back);
    const auto is_bad = hn::Or(hn::Lt(hn::Or(left, top), splat(0)),
                               hn::Or(hn::Gt(left, last_left), hn::Gt(top, last_top)));
    outside |= bits_of(hn::Eq(row, splat(-2))) << i;
    unusable |= bits_of(is_bad) << i;
    store(hn::Add(hn::Mul(hn::IfThenZeroElse(is_bad, top), pitch),
                  hn::Mul(hn::IfThenZeroElse(is_bad, left), step)),
          &taps.offsets[i]);
  }
  taps.outside = outside;
  taps.unsafe = unusable & ~outside;
}

/// A lane for each pixel.
template <class T, int kTaps>
void blend_gray(const Taps& taps, const ImageView& in, int64_t count, std::byte* out) {
  const std::byte* const data = in.data;
  const int64_t pitch = in.strides.row_bytes;
  for (int64_t i = 0; i < count; i += kLanes) {
    const int32_t* const offsets = &taps.offsets[i];
    prefetch(data + offsets[0], taps.ahead);
    const auto row = [&](int64_t j) HWY_ATTR {
      const auto pixels = [&](int64_t k) HWY_ATTR {
        return as<int32_t>(load_fours<T>(data + j * pitch + offsets[k],
                                         data + j * pitch + offsets[k + kLanes - 4]));
      };
      const Four<Ints> values = transpose<Ints>({{pixels(0), pixels(1), pixels(2), pixels(3)}});
      return interpolate<kTaps>([&](int64_t k) HWY_ATTR { return as<float>(values[k]); },
                                load<float>(&taps.across.fraction[i]));
    };
    store_values<T>(interpolate<kTaps>(row, load<float>(&taps.down.fraction[i])),
                    out + i * sizeof(T));
  }
}

/// A block for each pixel, and a lane for each channel. Each pixel spoils those after it.
template <class T, int kTaps>
void blend_colour(const Taps& taps, const ImageView& in, int64_t count, std::byte* out) {
  const std::byte* const data = in.data;
  const int64_t pitch = in.strides.row_bytes;
  const int64_t step = in.shape.pixel_bytes();
  const int64_t ahead = taps.ahead;
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kLoaded = taps_in_a_load(kSize);
  // These widen each tap of a load, and close up a pixel's four results.
  alignas(16) static constexpr auto kOrders = [] {
    std::array<std::array<uint8_t, 16>, 2> orders{};
    for (int64_t i = 0; i < 16; ++i) {
      orders[0][i] = i % 4 < kSize ? i / 4 * kSize + i % 4 : 0x80;
      orders[1][i] = (i / kSize * 4 + i % kSize) % 16;
    }
    return orders;
  }();
  const auto order_of = [&](int64_t k) HWY_ATTR {
    return hn::And(hn::Add(load_repeated(kOrders[0].data()), splat(static_cast<uint8_t>(k * step))),
                   splat<uint8_t>(0x8F));
  };
  const Four<Bytes> orders{{order_of(0), order_of(1), order_of(2), order_of(3)}};
  for (int64_t i = 0; i < count; i += kBlocks, out += kBlocks * step) {
    const std::byte* const first = data + taps.offsets[i];
    const std::byte* const second = data + taps.offsets[i + kBlocks - 1];
    prefetch(first, ahead);
    const auto fractions = [&](const Axis& axis) HWY_ATTR {
      return hn::ConcatUpperLower(Tag<float>(), splat(axis.fraction[i + kBlocks - 1]),
                                  splat(axis.fraction[i]));
    };
    const Floats across = fractions(taps.across);
    const auto row = [&](int64_t j) HWY_ATTR {
      const auto tap = [&](int64_t k) HWY_ATTR {
        const int64_t at = j * pitch + k / kLoaded * kLoaded * step;
        const Bytes loaded = load_blocks(first + at, second + at);
        return kSize == 4 ? as<float>(loaded)
                          : to_floats(as<int32_t>(shuffle(loaded, orders[k % kLoaded])));
      };
      return interpolate<kTaps>(tap, across);
    };
    const Floats values = interpolate<kTaps>(row, fractions(taps.down));
    if constexpr (std::is_same_v<T, float>) {
      store_blocks(values, out, out + step);
    } else {
      // Pillow truncates to bytes.
      const Ints whole = kSize == 1
                             ? truncated(hn::Min(hn::Max(values, splat(0.0F)), splat(255.0F)))
                             : round_to<T>(values);
      store_blocks(shuffle(as<uint8_t>(whole), load_repeated(kOrders[1].data())), out, out + step);
    }
  }
}

auto blend_for(const Shape& shape, bool is_linear) {
  return with_type(shape.dtype, [&]<class T>(T) {
    if (shape.channels == 1) return is_linear ? &blend_gray<T, 2> : &blend_gray<T, 4>;
    return is_linear ? &blend_colour<T, 2> : &blend_colour<T, 4>;
  });
}

/// The padding of a short run may be anywhere.
Side side_of_runs(const SourceMap& map, const Rect& block) {
  const Side side = side_of(map, block, map.in_width - 1);
  return side == Side::kInside && block.width < kRun ? Side::kBoth : side;
}

void warp(const WarpStage& stage, const ImageView& in, int64_t top, const MutableImageView& out) {
  constexpr int64_t kBlockRows = 16;
  const auto blend = blend_for(in.shape, stage.request().taps() == 2);
  const int64_t step = in.shape.pixel_bytes();
  const Edges edges(stage, in);
  Taps taps;
  RunOfPixels spare;
  const auto make_run = [&](int64_t y, int64_t x, Side side) HWY_ATTR {
    const int64_t count = std::min(kRun, out.shape.width - x);
    const int64_t padded = round_up(count, kLanes);
    const uint64_t all = ~uint64_t{0} >> (64 - count);
    std::byte* const to = out.at(y, x);
    prefetch_run(to, 2 * out.strides.row_bytes, step);
    if (side == Side::kOutside) {
      edges.fill(count, to);
      return;
    }
    (side == Side::kInside ? locate<false> : locate<true>)(stage, in, top + y, x, padded, taps);
    if ((~(taps.outside | taps.unsafe) & all) != 0) {
      // What a run spoils belongs to the next, if there is one.
      const bool has_room = (out.shape.width - x - kRun) * step >= 16;
      blend(taps, in, padded, has_room ? to : spare.data());
      if (!has_room) std::copy_n(spare.data(), count * step, to);
    }
    edges.mend(top + y, x, taps.outside & all, taps.unsafe & all, to);
  };
  const auto make_block = [&](int64_t y, int64_t x, int64_t height) HWY_ATTR {
    const Side side =
        side_of_runs(stage.map(), {top + y, x, height, std::min(kRun, out.shape.width - x)});
    for (int64_t row = y; row < y + height; ++row) make_run(row, x, side);
  };
  for (int64_t first = 0; first < out.shape.height; first += kRun) {
    for (int64_t x = 0; x < out.shape.width; x += kRun) {
      taps.ahead = stage.map().step_down(in, top + first, x).value_or(taps.ahead);
      const int64_t end = std::min(first + kRun, out.shape.height);
      for (int64_t y = first; y < end; y += kBlockRows) {
        make_block(y, x, std::min(kBlockRows, end - y));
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
