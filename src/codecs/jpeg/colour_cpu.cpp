// The CPU kernel of upsampling and colour conversion. A vector of bytes is worked on as two of
// int16: its even pixels and its odd ones. Nothing crosses a block until the pixels are stored.
#include <algorithm>

#include "codecs/jpeg/colour.h"
#include "core/dispatch.h"
#include "core/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/colour_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::jpeg::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;
using Values = Wide<int16_t>;

constexpr int64_t kValueCount = kWideBytes / 2;

struct EvenOdd {
  Values even;
  Values odd;
};

HWY_INLINE Values all(int value) { return wide_splat(static_cast<int16_t>(value)); }

/// A vector whose blocks are all alike.
using Pattern = std::array<uint8_t, kWideBytes>;

template <class ByteAt>
constexpr Pattern of_bytes(const ByteAt& byte_at) {
  Pattern pattern{};
  for (size_t i = 0; i < pattern.size(); ++i) pattern[i] = static_cast<uint8_t>(byte_at(i % 16));
  return pattern;
}

constexpr Pattern of_value(int value) {
  return of_bytes([=](size_t i) { return value >> (i % 2 * 8); });
}

constexpr Pattern every_third(size_t first) {
  return of_bytes([=](size_t i) { return i % 3 == first ? 0xFF : 0; });
}

/// Sixteen pixels make three blocks of bytes, and a channel has each place in just one of them. So
/// one shuffle puts its eight even and eight odd values in their places.
constexpr Pattern places_of(size_t channel) {
  return of_bytes([=](size_t place) {
    while (place % 3 != channel) place += 16;
    return place / 6 + place / 3 % 2 * 8;
  });
}

/// The loop has too many constants for AVX2's registers. They are kept as whole vectors, behind a
/// pointer that GCC cannot see through, or it would make each again in every step.
struct alignas(64) Constants {
  Pattern low_byte = of_value(0xFF);
  Pattern red = of_value(22971);
  Pattern blue = of_value(29033);
  /// Half of green's weights for Cb and Cr: their high bytes, and then their low ones.
  std::array<Pattern, 4> green{of_value(-44), of_value(-91), of_value(-13), of_value(-105)};
  Pattern green_scale = of_value(256);
  std::array<Pattern, 3> places{places_of(0), places_of(1), places_of(2)};
  Pattern firsts = every_third(0);
  Pattern seconds = every_third(1);
};

HWY_INLINE const Constants& hidden_constants() {
  static constexpr Constants kConstants;
  const Constants* hidden = &kConstants;
  asm("" : "+r"(hidden));
  return *hidden;
}

HWY_INLINE Values values_of(const Pattern& pattern) {
  return as<int16_t>(load<uint8_t, kWideBytes>(pattern.data()));
}

HWY_INLINE EvenOdd load_pixels(const uint8_t* from, const Constants& constants) {
  const auto both = as<uint16_t>(load<uint8_t, kWideBytes>(from));
  return {hn::And(as<int16_t>(both), values_of(constants.low_byte)),
          as<int16_t>(hn::ShiftRight<8>(both))};
}

/// Three times `near`, and `far`.
HWY_INLINE Values blend(Values near, Values far) {
  return hn::Add(hn::Add(near, near), hn::Add(near, far));
}

/// From luma and centred chroma. For all 65,536 pairs of chroma, these 16-bit steps give what the
/// reference's 32-bit ones do.
HWY_INLINE Four<Values> to_rgb(Values luma, Values cb, Values cr, const Constants& constants) {
  const auto weighted = [&](size_t first) HWY_ATTR {
    return hn::Add(hn::Mul(cb, values_of(constants.green[first])),
                   hn::Mul(cr, values_of(constants.green[first + 1])));
  };
  const auto plus = [&](Values chroma, const Pattern& weight) HWY_ATTR {
    return hn::Add(luma, hn::MulFixedPoint15(chroma, values_of(weight)));
  };
  return {{plus(hn::Add(cr, cr), constants.red),
           plus(hn::Add(weighted(0), hn::ShiftRight<8>(weighted(2))), constants.green_scale),
           plus(hn::Add(cb, cb), constants.blue), luma}};
}

HWY_INLINE void store_pixels(const Four<Values>& even, const Four<Values>& odd,
                             const Constants& constants, uint8_t* rgb) {
  const auto channel = [&](int c) HWY_ATTR {
    return hn::TableLookupBytes(pack(even[c], odd[c]),
                                load<uint8_t, kWideBytes>(constants.places[c].data()));
  };
  const Wide<uint8_t> red = channel(0);
  const Wide<uint8_t> green = channel(1);
  const Wide<uint8_t> blue = channel(2);
  const auto firsts = hn::MaskFromVec(load<uint8_t, kWideBytes>(constants.firsts.data()));
  const auto seconds = hn::MaskFromVec(load<uint8_t, kWideBytes>(constants.seconds.data()));
  const auto mixed = [&](Wide<uint8_t> a, Wide<uint8_t> b, Wide<uint8_t> c) HWY_ATTR {
    return hn::IfThenElse(firsts, a, hn::IfThenElse(seconds, b, c));
  };
  store_blocks_in_turn(mixed(red, green, blue), mixed(green, blue, red), mixed(blue, red, green),
                       rgb);
}

/// Inlined, it would become a string instruction, which takes longer than a short row does.
HWY_NOINLINE void copy_tail(const uint8_t* from, int64_t count, uint8_t* to) {
  std::copy_n(from, count, to);
}

/// `chroma(c, x)` gives a vector's pixels from `x` on, centred if they are to be converted.
template <class Chroma>
HWY_INLINE void convert(const ColourRow& row, uint8_t* rgb, const Chroma& chroma) {
  const uint8_t* const luma = row.luma;
  const int64_t width = row.width;
  const bool is_ycbcr = row.is_ycbcr;
  const Constants& constants = hidden_constants();
  // Where the last step cannot go back to an even pixel, it is stored elsewhere and copied.
  std::array<uint8_t, 3 * kWideBytes> spare;
  const int64_t whole = width / kWideBytes * kWideBytes;
  const bool goes_back = whole > 0 && width % 2 == 0;
  int64_t x = 0;
  uint8_t* to = rgb;
  for (int64_t end = whole;; end = width) {
    for (; x < end; x += kWideBytes, to += 3 * kWideBytes) {
      const EvenOdd y = load_pixels(luma + x, constants);
      const EvenOdd cb = chroma(0, x);
      const EvenOdd cr = chroma(1, x);
      Four<Values> even{{y.even, cb.even, cr.even, y.even}};
      Four<Values> odd{{y.odd, cb.odd, cr.odd, y.odd}};
      if (is_ycbcr) [[likely]] {
        even = to_rgb(y.even, cb.even, cr.even, constants);
        odd = to_rgb(y.odd, cb.odd, cr.odd, constants);
      }
      store_pixels(even, odd, constants, to);
    }
    if (end == width) break;
    x = goes_back ? width - kWideBytes : whole;
    to = goes_back ? rgb + 3 * x : spare.data();
  }
  if (!goes_back) copy_tail(spare.data(), 3 * (width - whole), rgb + 3 * whole);
}

/// Blends a component's two rows, from the sample before the first on.
HWY_INLINE void blend_rows(const ColourRow& row, int c, int added, int16_t* sums) {
  const auto widened = [](const uint8_t* from) HWY_ATTR {
    const WideTag<int16_t> d;
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), from));
  };
  const uint8_t* const near = row.near[c] - 1;
  const uint8_t* const far = row.far[c] - 1;
  const int64_t count = row.chroma_width();
  for (int64_t i = 0; i < count + 2; i += kValueCount) {
    store(hn::Add(blend(widened(near + i), widened(far + i)), all(added)), sums + i);
  }
  if (!row.has_left) sums[0] = sums[1];
  if (!row.has_right) sums[count + 1] = sums[count];
}

HWY_FLATTEN void convert_row(const ColourRow& row, uint8_t* rgb, std::byte* scratch) {
  const int centre = row.is_ycbcr ? 128 : 0;
  const Constants& constants = hidden_constants();
  const auto near = row.near;
  const auto far = row.far;
  if (row.halves_columns) {
    // Each blend takes four of the rows' sums, so those carry the even pixels' rounding.
    auto* const cb = reinterpret_cast<int16_t*>(scratch);
    const std::array sums{cb, cb + round_up(row.chroma_width() + 2 + kValueCount, kValueCount)};
    for (int c = 0; c < 2; ++c) blend_rows(row, c, row.rounding(false) / 4 - 4 * centre, sums[c]);
    const Values odd_rounding = all(row.rounding(true) - row.rounding(false));
    convert(row, rgb, [&](int c, int64_t x) HWY_ATTR {
      const int16_t* const left = sums[c] + (x >> 1);
      const Values own = load<int16_t, kWideBytes>(left + 1);
      const Values thrice = hn::Add(hn::Add(own, own), own);
      return EvenOdd{hn::ShiftRight<4>(hn::Add(thrice, load<int16_t, kWideBytes>(left))),
                     hn::ShiftRight<4>(hn::Add(hn::Add(thrice, odd_rounding),
                                               load<int16_t, kWideBytes>(left + 2)))};
    });
  } else if (row.halves_rows) {
    const Values added = all(row.rounding(false) / 4 - 4 * centre);
    convert(row, rgb, [&](int c, int64_t x) HWY_ATTR {
      const EvenOdd own = load_pixels(near[c] + x, constants);
      const EvenOdd other = load_pixels(far[c] + x, constants);
      return EvenOdd{hn::ShiftRight<2>(hn::Add(blend(own.even, other.even), added)),
                     hn::ShiftRight<2>(hn::Add(blend(own.odd, other.odd), added))};
    });
  } else {
    const Values centres = all(centre);
    convert(row, rgb, [&](int c, int64_t x) HWY_ATTR {
      const EvenOdd own = load_pixels(near[c] + x, constants);
      return EvenOdd{hn::Sub(own.even, centres), hn::Sub(own.odd, centres)};
    });
  }
}

}  // namespace
}  // namespace pixlane::detail::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail::jpeg {

void convert_row(const ColourRow& row, uint8_t* rgb, std::byte* scratch) {
  PIXLANE_KERNEL(convert_row)(row, rgb, scratch);
}

}  // namespace pixlane::detail::jpeg
#endif
