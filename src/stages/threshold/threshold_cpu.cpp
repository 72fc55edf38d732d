// The kernels of threshold: a comparison with one level, and one with each window's own.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/dispatch.h"
#include "stages/threshold/global.h"
#include "stages/threshold/local.h"
#include "stages/threshold/rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/threshold/threshold_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// 255 in the lanes that are set, and 0 in the others.
template <class T, class Mask>
HWY_INLINE Vector<T> white_where(Mask mask) {
  return hn::IfThenElseZero(mask, splat<T>(UINT8_MAX));
}

/// Fills a row with `run(x, from)`, which returns the `kVectorBytes` results from the x-th. The
/// runs come in order, and the last may read a copy.
template <class T, class Run>
HWY_INLINE void fill_row(const T* in, int64_t count, std::byte* out, const Run& run) {
  alignas(64) std::array<T, kVectorBytes> last{};
  alignas(64) std::array<std::byte, kVectorBytes> results;
  const int64_t whole = count - count % kVectorBytes;
  std::copy(in + whole, in + count, last.begin());
  for (int64_t x = 0; x < count; x += kVectorBytes) {
    store(run(x, x < whole ? in + x : last.data()), x < whole ? out + x : results.data());
  }
  std::copy_n(results.begin(), count - whole, out + whole);
}

template <class T>
HWY_INLINE Bytes above_level(const T* from, T level) {
  if constexpr (sizeof(T) == 1) {
    return white_where<T>(hn::Gt(load<T>(from), splat(level)));
  } else if constexpr (sizeof(T) == 2) {
    const auto half = [&](int64_t i) HWY_ATTR {
      return as<int16_t>(white_where<T>(hn::Gt(load<T>(from + i), splat(level))));
    };
    return pack_in_order(half(0), half(2 * kLanes));
  } else {
    const auto quarter = [&](int64_t i) HWY_ATTR {
      return white_where<int32_t>(
          hn::RebindMask(Tag<int32_t>(), hn::Gt(load<T>(from + i * kLanes), splat(level))));
    };
    return pack_in_order(quarter(0), quarter(1), quarter(2), quarter(3));
  }
}

template <class T>
HWY_FLATTEN void compare_as(T level, const ImageView& in, const MutableImageView& out) {
  const int64_t width = in.shape.width;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const row = reinterpret_cast<const T*>(in.at(y));
    std::byte* const to = out.at(y);
    if (width >= kVectorBytes) {
      for_each_step<kVectorBytes>(
          width, [&](int64_t x) HWY_ATTR { store(above_level(row + x, level), to + x); });
    } else {
      for (int64_t x = 0; x < width; ++x) to[x] = row[x] > level ? std::byte{255} : std::byte{0};
    }
  }
}

void compare(int32_t level, const ImageView& in, const MutableImageView& out) {
  if (in.shape.dtype == DType::kFloat32) {
    compare_as(std::bit_cast<float>(level), in, out);
  } else if (level < 0) {
    for (int64_t y = 0; y < out.shape.height; ++y) std::memset(out.at(y), 255, out.shape.width);
  } else if (in.shape.dtype == DType::kUint8) {
    compare_as(static_cast<uint8_t>(level), in, out);
  } else {
    compare_as(static_cast<uint16_t>(level), in, out);
  }
}

/// The sums of a window of up to this many terms below 2^16 fit a lane.
constexpr uint32_t kLargestLaneArea = 1 << 16;

template <class T>
HWY_FLATTEN void above_means(const WindowRule& rule, int64_t width, const LocalLines& lines,
                             const T* in, int64_t count, std::byte* out) {
  const Words area = splat(rule.area);
  Slider sums(lines.line, width);
  fill_row(in, count, out, [&](int64_t x, const T* from) HWY_ATTR {
    Four<Ints> four;
    for (int64_t v = 0; v < 4; ++v) {
      const Words scaled = hn::Mul(as<uint32_t>(load_as_ints<T>(from + v * kLanes)), area);
      four[v] = as<int32_t>(white_where<uint32_t>(hn::Gt(scaled, sums.at(x + v * kLanes))));
    }
    return pack_in_order(four[0], four[1], four[2], four[3]);
  });
}

template <class T>
HWY_NOINLINE Ints settle_near_ties(const WindowRule& rule, const T* from, Words values, Words lows,
                                   Words highs) {
  std::array<std::array<uint32_t, kLanes>, 3> sums;
  store(values, sums[0].data());
  store(lows, sums[1].data());
  store(highs, sums[2].data());
  std::array<int32_t, kLanes> results;
  for (int64_t i = 0; i < kLanes; ++i) {
    const uint64_t squares = sums[1][i] + (uint64_t{sums[2][i]} << 16);
    results[i] = is_above_window(from[i], sums[0][i], squares, rule) ? UINT8_MAX : 0;
  }
  return load<int32_t>(results.data());
}

/// The floats of `is_above_window`, for a vector of pixels at a time.
template <class T>
HWY_FLATTEN void above_sauvola(const WindowRule& rule, int64_t width, const LocalLines& lines,
                               const T* in, int64_t count, std::byte* out) {
  const Tag<float> d;
  const Floats per_pixel = splat(rule.per_pixel);
  const Floats range_scale = splat(rule.range_scale);
  Slider value_sums(lines.line, width);
  Slider low_sums(lines.line + lines.pitch, width);
  Slider high_sums(lines.line + int64_t{sizeof(T)} * lines.pitch, width);
  const auto decide = [&](int64_t x, const T* from) HWY_ATTR {
    const Words values = value_sums.at(x);
    const Words lows = low_sums.at(x);
    const Words highs = sizeof(T) == 2 ? high_sums.at(x) : splat(0U);
    // The sum of bytes is below 2^31, and signed lanes convert in one instruction.
    const Floats sum =
        sizeof(T) == 2 ? hn::ConvertTo(d, values) : hn::ConvertTo(d, as<int32_t>(values));
    const Floats squares =
        sizeof(T) == 2
            ? hn::Add(hn::ConvertTo(d, lows), hn::Mul(hn::ConvertTo(d, highs), splat(65536.0F)))
            : hn::ConvertTo(d, lows);
    const Floats mean = hn::Mul(sum, per_pixel);
    const Floats mean_square = hn::Mul(squares, per_pixel);
    const Floats fivefold = hn::Mul(load_as_floats<T>(from), splat(5.0F));
    const Floats fourfold = hn::Mul(mean, splat(4.0F));
    const Floats excess = hn::Sub(fivefold, fourfold);
    const Floats size = hn::Add(fivefold, fourfold);
    const Floats squared_mean = hn::Mul(mean, mean);
    const Floats weight = hn::Mul(range_scale, squared_mean);
    const Floats lead = hn::Sub(hn::Mul(excess, hn::Abs(excess)),
                                hn::Mul(weight, hn::Sub(mean_square, squared_mean)));
    const Floats doubt =
        hn::Mul(splat(SAUVOLA_DOUBT), hn::Add(hn::Mul(size, size), hn::Mul(weight, mean_square)));
    if (HWY_UNLIKELY(!hn::AllFalse(d, hn::Lt(hn::Abs(lead), doubt)))) {
      return settle_near_ties(rule, from, values, lows, highs);
    }
    return white_where<int32_t>(hn::RebindMask(Tag<int32_t>(), hn::Gt(lead, hn::Zero(d))));
  };
  fill_row(in, count, out, [&](int64_t x, const T* from) HWY_ATTR {
    Four<Ints> four;
#pragma GCC unroll 4
    for (int64_t v = 0; v < 4; ++v) four[v] = decide(x + v * kLanes, from + v * kLanes);
    return pack_in_order(four[0], four[1], four[2], four[3]);
  });
}

/// For windows whose sums need 64 bits.
template <class T>
void above_large_windows(const WindowRule& given, int64_t width, const LocalLines& lines,
                         const T* in, int64_t count, std::byte* out) {
  const WindowRule rule = given;
  const uint32_t* const values = lines.line;
  const auto squares_at = [lows = values + lines.pitch,
                           highs = values + 2 * lines.pitch](int64_t x) {
    return lows[x] + (sizeof(T) == 2 ? uint64_t{highs[x]} << 16 : 0);
  };
  uint64_t sum = 0;
  uint64_t squares = 0;
  for (int64_t x = 0; x < width - 1; ++x) {
    sum += values[x];
    squares += squares_at(x);
  }
  for (int64_t x = 0; x < count; ++x) {
    sum += values[x + width - 1];
    squares += squares_at(x + width - 1);
    out[x] = is_above_window(in[x], sum, squares, rule) ? std::byte{255} : std::byte{0};
    sum -= values[x];
    squares -= squares_at(x);
  }
}

template <class T>
void above_windows_as(const WindowRule& rule, int64_t width, const LocalLines& lines,
                      const ImageView& in, std::byte* out) {
  const auto* const row = reinterpret_cast<const T*>(in.data);
  const bool fits_lanes = rule.area <= kLargestLaneArea || (sizeof(T) == 1 && rule.is_sauvola == 0);
  const auto in_lanes = rule.is_sauvola != 0 ? above_sauvola<T> : above_means<T>;
  (fits_lanes ? in_lanes : above_large_windows<T>)(rule, width, lines, row, in.shape.width, out);
}

void above_windows(const WindowRule& rule, int64_t width, const LocalLines& lines,
                   const ImageView& in, std::byte* out) {
  (in.shape.dtype == DType::kUint8 ? above_windows_as<uint8_t>
                                   : above_windows_as<uint16_t>)(rule, width, lines, in, out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void compare_with_level(int32_t level, const ImageView& in, const MutableImageView& out) {
  PIXLANE_KERNEL(compare)(level, in, out);
}

void threshold_row(const WindowRule& rule, int64_t width, const LocalLines& lines,
                   const ImageView& in, std::byte* out) {
  PIXLANE_KERNEL(above_windows)(rule, width, lines, in, out);
}

}  // namespace pixlane::detail
#endif
