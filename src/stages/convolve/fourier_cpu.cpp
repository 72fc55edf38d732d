// The transforms. A vector's lanes are neighbouring lines, so no butterfly needs a shuffle, and one
// group of lines stays in the first cache. Spectra are left in the order that the transform gives.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/dispatch.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/convolve/convolve_job.h"
#include "stages/convolve/fourier.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/convolve/fourier_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Doubles = Vector<double>;
using Roots = std::span<const std::complex<double>>;
constexpr int64_t kLines = kLanes / 2;
constexpr int64_t kItemBytes = 2 * kVectorBytes;

struct Complex {
  Doubles re;
  Doubles im;
};

HWY_INLINE Complex get(const std::byte* items, int64_t i) {
  return {load<double>(items + i * kItemBytes),
          load<double>(items + i * kItemBytes + kVectorBytes)};
}
HWY_INLINE void put(const Complex& v, std::byte* items, int64_t i) {
  store(v.re, items + i * kItemBytes);
  store(v.im, items + i * kItemBytes + kVectorBytes);
}
HWY_INLINE Complex plus(const Complex& a, const Complex& b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}
HWY_INLINE Complex minus(const Complex& a, const Complex& b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}
HWY_INLINE Complex plus_i(const Complex& a, const Complex& b) {
  return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
}
HWY_INLINE Complex minus_i(const Complex& a, const Complex& b) {
  return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
}
HWY_INLINE Complex times(const Complex& a, const Complex& b) {
  return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
          hn::MulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
}
HWY_INLINE Complex times_conjugate(const Complex& a, const Complex& b) {
  return {hn::MulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
          hn::NegMulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
}

/// One step of radix 4, on runs of four quarters. Going back undoes it, but for a factor of 4.
template <bool kBack, bool kTurns>
HWY_INLINE void radix_four(std::byte* items, Roots roots, int64_t quarter) {
  const int64_t count = std::ssize(roots);
  const int64_t stride = count / (4 * quarter);
  for (int64_t run = 0; run < count; run += 4 * quarter) {
    for (int64_t j = 0; j < quarter; ++j) {
      const auto turned = [&](const Complex& v, int64_t power) HWY_ATTR {
        if constexpr (!kTurns) return v;
        const std::complex<double>& root = roots[power * j * stride];
        const Complex by{splat(root.real()), splat(root.imag())};
        return kBack ? times_conjugate(v, by) : times(v, by);
      };
      std::byte* const at = items + (run + j) * kItemBytes;
      const Complex a = get(at, 0);
      if constexpr (kBack) {
        const Complex b = turned(get(at, quarter), 2);
        const Complex c = turned(get(at, 2 * quarter), 1);
        const Complex d = turned(get(at, 3 * quarter), 3);
        put(plus(plus(a, b), plus(c, d)), at, 0);
        put(plus_i(minus(a, b), minus(c, d)), at, quarter);
        put(minus(plus(a, b), plus(c, d)), at, 2 * quarter);
        put(minus_i(minus(a, b), minus(c, d)), at, 3 * quarter);
      } else {
        const Complex b = get(at, quarter);
        const Complex c = get(at, 2 * quarter);
        const Complex d = get(at, 3 * quarter);
        put(plus(plus(a, c), plus(b, d)), at, 0);
        put(turned(minus(plus(a, c), plus(b, d)), 2), at, quarter);
        put(turned(minus_i(minus(a, c), minus(b, d)), 1), at, 2 * quarter);
        put(turned(plus_i(minus(a, c), minus(b, d)), 3), at, 3 * quarter);
      }
    }
  }
}

/// The step that has no roots. Its radix makes up the length.
template <bool kBack>
HWY_INLINE void last_step(std::byte* items, Roots roots) {
  if (std::countr_zero(roots.size()) % 2 == 0) {
    radix_four<kBack, false>(items, roots, 1);
    return;
  }
  for (int64_t i = 0; i < std::ssize(roots); i += 2) {
    const Complex a = get(items, i);
    const Complex b = get(items, i + 1);
    put(plus(a, b), items, i);
    put(minus(a, b), items, i + 1);
  }
}

HWY_NOINLINE void forward(std::byte* items, Roots roots) {
  for (int64_t quarter = std::ssize(roots) / 4; quarter > 1; quarter /= 4) {
    radix_four<false, true>(items, roots, quarter);
  }
  last_step<false>(items, roots);
}

HWY_NOINLINE void back(std::byte* items, Roots roots) {
  last_step<true>(items, roots);
  for (int64_t quarter = std::countr_zero(roots.size()) % 2 == 0 ? 4 : 2;
       quarter < std::ssize(roots); quarter *= 4) {
    radix_four<true, true>(items, roots, quarter);
  }
}

/// Exchanges the lanes and the items of a square of items.
HWY_INLINE void transpose_items(const std::byte* from, std::byte* to) {
  const Tag<double> d;
  for (int64_t part = 0; part < kItemBytes; part += kVectorBytes) {
    const auto line = [&](int64_t i)
                          HWY_ATTR { return load<double>(from + i * kItemBytes + part); };
    const Doubles low = hn::InterleaveLower(d, line(0), line(1));
    const Doubles high = hn::InterleaveUpper(d, line(0), line(1));
    if constexpr (kLines == 2) {
      store(low, to + part);
      store(high, to + kItemBytes + part);
    } else {
      const Doubles next_low = hn::InterleaveLower(d, line(2), line(3));
      const Doubles next_high = hn::InterleaveUpper(d, line(2), line(3));
      store(hn::ConcatLowerLower(d, next_low, low), to + part);
      store(hn::ConcatLowerLower(d, next_high, high), to + kItemBytes + part);
      store(hn::ConcatUpperUpper(d, next_low, low), to + 2 * kItemBytes + part);
      store(hn::ConcatUpperUpper(d, next_high, high), to + 3 * kItemBytes + part);
    }
  }
}

/// Where a square of items is in a tile, which holds one group of rows after another.
HWY_INLINE std::byte* square_at(const FourierTile& tile, std::byte* work, int64_t y, int64_t x) {
  return work + (y / kLines * tile.size.width + x) * kItemBytes;
}

/// Transforms the columns of `value(y, x)` into `work`.
template <class Value>
HWY_INLINE void forward_columns(const FourierTile& tile, std::byte* work, const Value& value) {
  std::byte* const column = work + tile.complex_bytes();
  for (int64_t x = 0; x < tile.size.width; x += kLines) {
    for (int64_t y = 0; y < tile.size.height; ++y) put(value(y, x), column, y);
    forward(column, tile.roots[0]);
    for (int64_t y = 0; y < tile.size.height; y += kLines) {
      transpose_items(column + y * kItemBytes, square_at(tile, work, y, x));
    }
  }
}

void spectrum_of(const double* weights, const FourierTile& tile, std::byte* work) {
  forward_columns(tile, work, [&](int64_t y, int64_t x) HWY_ATTR {
    return Complex{load<double>(weights + y * tile.size.width + x), splat(0.0)};
  });
  for (int64_t y = 0; y < tile.size.height; y += kLines) {
    forward(square_at(tile, work, y, 0), tile.roots[1]);
  }
}

template <class T>
HWY_NOINLINE void store_carefully(const FourierTile& tile, const TilePair& pair, int plane,
                                  int64_t y, int64_t x, const std::byte* sums) {
  std::array<double, kLines> each;
  store(load<double>(sums), each.data());
  for (int64_t i = 0; i < kLines; ++i) {
    if (std::abs(each[i] - std::nearbyint(each[i])) < tile.sure) continue;
    set_value(pair.planes[plane], y, x + i, 0, saturate<T>(pair.settle(plane, y, x + i, each[i])));
  }
}

/// Calls `finish(plane, y, x, sums)` for the correlation of each plane's `value(plane, y, x)`.
template <class Value, class Finish>
HWY_INLINE void correlate(const FourierTile& tile, std::byte* work, const Value& value,
                          const Finish& finish) {
  forward_columns(tile, work, [&](int64_t y, int64_t x) HWY_ATTR {
    return Complex{value(0, y, x), value(1, y, x)};
  });
  for (int64_t y = 0; y < tile.size.height; y += kLines) {
    std::byte* const row = square_at(tile, work, y, 0);
    const std::byte* const weights = tile.spectrum.data() + (row - work);
    forward(row, tile.roots[1]);
    for (int64_t x = 0; x < tile.size.width; ++x) {
      put(times_conjugate(get(row, x), get(weights, x)), row, x);
    }
    back(row, tile.roots[1]);
  }
  std::byte* const column = work + tile.complex_bytes();
  for (int64_t x = 0; x < tile.valid.width; x += kLines) {
    for (int64_t y = 0; y < tile.size.height; y += kLines) {
      transpose_items(square_at(tile, work, y, x), column + y * kItemBytes);
    }
    back(column, tile.roots[0]);
    for (int64_t y = 0; y < tile.valid.height; ++y) {
      for (int plane = 0; plane < 2; ++plane) {
        finish(plane, y, x, column + y * kItemBytes + plane * kVectorBytes);
      }
    }
  }
}

template <class T>
HWY_INLINE T* values_at(const MutableImageView& plane, int64_t y, int64_t x) {
  return reinterpret_cast<T*>(plane.data + y * plane.strides.row_bytes) + x;
}

template <class T>
void correlate_as(const FourierTile& tile, const TilePair& pair, std::byte* work) {
  const hn::Rebind<T, Tag<double>> narrow;
  const hn::Rebind<int32_t, Tag<double>> ints;
  const auto value = [&](int plane, int64_t y, int64_t x) HWY_ATTR {
    const auto levels = hn::LoadU(narrow, values_at<T>(pair.planes[plane], y, x));
    return hn::PromoteTo(Tag<double>(), hn::PromoteTo(ints, levels));
  };
  const Doubles sure = splat(tile.sure);
  correlate(tile, work, value,
            [&](int plane, int64_t y, int64_t x, const std::byte* sums) HWY_ATTR {
              const Doubles sum = load<double>(sums);
              const Doubles level = hn::Round(sum);
              const Doubles within =
                  hn::Min(hn::Max(level, splat(0.0)), splat<double>(hwy::LimitsMax<T>()));
              hn::StoreU(hn::DemoteTo(narrow, hn::DemoteTo(ints, within)), narrow,
                         values_at<T>(pair.planes[plane], y, x));
              if (hn::AllTrue(Tag<double>(), hn::Lt(hn::Abs(hn::Sub(sum, level)), sure))) return;
              store_carefully<T>(tile, pair, plane, y, x, sums);
            });
}

using HalfOfFloats = hn::Rebind<float, Tag<double>>;

HWY_INLINE Doubles load_widened(const float* from) {
  return hn::PromoteTo(Tag<double>(), hn::LoadU(HalfOfFloats(), from));
}

/// Returns the bound on a sum's error. It is 0 if every value is, and not finite unless all are.
double doubt_in(const FourierTile& tile, const FloatPair& pair) {
  Four<Doubles> squares{{splat(0.0), splat(0.0), splat(0.0), splat(0.0)}};
  Floats greatest = splat(0.0F);
  for (int64_t y = 0; y < tile.size.height; ++y) {
    for (int64_t x = 0; x < tile.size.width; x += kLanes) {
      for (int64_t plane = 0; plane < 2; ++plane) {
        const float* const from = values_at<float>(pair.planes[plane], y, x);
        greatest = hn::Max(greatest, hn::Abs(load<float>(from)));
        for (int64_t half = 0; half < 2; ++half) {
          const Doubles v = load_widened(from + half * kLines);
          squares[2 * plane + half] = hn::MulAdd(v, v, squares[2 * plane + half]);
        }
      }
    }
  }
  const Doubles total = hn::Add(hn::Add(squares[0], squares[1]), hn::Add(squares[2], squares[3]));
  return tile.doubt[0] * std::sqrt(hn::GetLane(hn::SumOfLanes(Tag<double>(), total))) +
         tile.doubt[1] * hn::GetLane(hn::MaxOfLanes(Tag<float>(), greatest));
}

/// Makes `2 * kLanes` results in the reference's order. The products are exact, so fusing them with
/// the sums changes nothing.
HWY_NOINLINE void sum_directly(const Pass& pass, const float* window, int64_t pitch, float* to) {
  Four<Doubles> sums{{splat(0.0), splat(0.0), splat(0.0), splat(0.0)}};
  for (int64_t top = 0; top < pass.height; top += kBlockRows) {
    const int64_t bottom = std::min(top + kBlockRows, pass.height);
    for (int64_t x = 0; x < pass.width; ++x) {
      for (int64_t y = top; y < bottom; ++y) {
        const Doubles weight = splat<double>(std::bit_cast<float>(pass.at(y, x)));
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; ++i) {
          sums[i] = hn::MulAdd(weight, load_widened(window + y * pitch + x + i * kLines), sums[i]);
        }
      }
    }
  }
  // Highway's portable conversion would turn an infinity into the greatest float.
  std::array<double, 2 * kLanes> each;
  for (int64_t i = 0; i < 4; ++i) store(sums[i], &each[i * kLines]);
  std::ranges::transform(each, to, [](double sum) { return static_cast<float>(sum); });
}

void correlate_float_pair(const FourierTile& tile, const FloatPair& pair, std::byte* work) {
  const HalfOfFloats floats;
  const hn::RebindToSigned<HalfOfFloats> bits;
  const double doubt = pair.transforms ? doubt_in(tile, pair) : HUGE_VAL;
  const bool transforms = doubt < 0x1p74;  // Then every value is finite, and so is every result.
  const auto value = [&](int plane, int64_t y, int64_t x) HWY_ATTR {
    return load_widened(values_at<float>(pair.planes[plane], y, x));
  };
  // A result is sure if both ends of its range round alike. The others are marked with NaN.
  const auto finish = [&](int plane, int64_t y, int64_t x, const std::byte* sums) HWY_ATTR {
    const Doubles sum = hn::Add(load<double>(sums), splat(0.0));
    const auto low = hn::BitCast(bits, hn::DemoteTo(floats, hn::Sub(sum, splat(doubt))));
    const auto high = hn::BitCast(bits, hn::DemoteTo(floats, hn::Add(sum, splat(doubt))));
    hn::StoreU(hn::BitCast(floats, hn::IfThenElse(hn::Eq(low, high), low, hn::Set(bits, -1))),
               floats, values_at<float>(pair.results[plane], y, x));
  };
  if (transforms) correlate(tile, work, value, finish);
  for (int plane = 0; plane < 2; ++plane) {
    const MutableImageView& in = pair.planes[plane];
    for (int64_t y = 0; y < pair.wanted[plane].height; ++y) {
      for (int64_t x = 0; x < pair.wanted[plane].width; x += 2 * kLanes) {
        auto* const to = values_at<float>(pair.results[plane], y, x);
        const Floats first = load<float>(to);
        const Floats second = load<float>(to + kLanes);
        const auto are_sure = hn::And(hn::Eq(first, first), hn::Eq(second, second));
        if (transforms && hn::AllTrue(Tag<float>(), are_sure)) continue;
        InterruptScope::poll();
        sum_directly(pair.pass, values_at<float>(in, y, x), in.strides.row_bytes / 4, to);
      }
    }
  }
}

void correlate_any(const FourierTile& tile, const TilePair& pair, std::byte* work) {
  const bool has_bytes = pair.planes[0].shape.dtype == DType::kUint8;
  (has_bytes ? correlate_as<uint8_t> : correlate_as<uint16_t>)(tile, pair, work);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

Buffer find_spectrum(const double* weights, const FourierTile& tile) {
  Buffer spectrum(tile.work_bytes());
  PIXLANE_KERNEL(spectrum_of)(weights, tile, spectrum.data());
  return spectrum;
}

void correlate_pair(const FourierTile& tile, const TilePair& pair, std::byte* work) {
  PIXLANE_KERNEL(correlate_any)(tile, pair, work);
}

void correlate_floats(const FourierTile& tile, const FloatPair& pair, std::byte* work) {
  PIXLANE_KERNEL(correlate_float_pair)(tile, pair, work);
}

}  // namespace pixlane::detail
#endif
