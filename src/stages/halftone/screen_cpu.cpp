// Comparing rows with a screen.
#include "core/dispatch.h"
#include "stages/halftone/rules.h"
#include "stages/halftone/screen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/screen_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// The scale of a screen for bytes that has all 256 between its levels.
constexpr int kTwoLevels = 256;

HWY_INLINE Bytes screen_vector(Quantiser quantiser, int scale, const uint8_t* from,
                               const uint8_t* lifts) {
  if (scale != kTwoLevels) {
    const auto half = [&](int64_t i) HWY_ATTR {
      const auto wide = [&](const uint8_t* bytes) HWY_ATTR {
        return hn::PromoteTo(Tag<uint16_t>(),
                             hn::LoadU(hn::Rebind<uint8_t, Tag<uint16_t>>(), bytes + i));
      };
      const auto level =
          hn::MulHigh(hn::Add(wide(from), wide(lifts)), splat(static_cast<uint16_t>(scale)));
      return as<int16_t>(hn::Mul(level, splat(static_cast<uint16_t>(quantiser.gain))));
    };
    return pack_in_order(half(0), half(kVectorBytes / 2));
  }
  // The sum carries where the value is more than the lift's complement.
  const auto flipped = [](const uint8_t* bytes, uint8_t bits) HWY_ATTR {
    return as<int8_t>(hn::Xor(load<uint8_t>(bytes), splat(bits)));
  };
  return as<uint8_t>(hn::IfThenElseZero(hn::Gt(flipped(from, 0x80), flipped(lifts, 0x7F)),
                                        splat(static_cast<int8_t>(quantiser.gain))));
}

HWY_INLINE Bytes screen_vector(Quantiser quantiser, int /*scale*/, const uint16_t* from,
                               const uint16_t* lifts) {
  const auto half = [&](int64_t i) HWY_ATTR {
    const auto sum = hn::Add(load<uint16_t>(from + i), load<uint16_t>(lifts + i));
    return as<int16_t>(hn::Mul(hn::ShiftRightSame(sum, quantiser.bits),
                               splat(static_cast<uint16_t>(quantiser.gain))));
  };
  return pack_in_order(half(0), half(kVectorBytes / 2));
}

template <class T>
void screen_values(const Screen& screen, Quantiser quantiser, int64_t top, int64_t left,
                   const ImageView& in, const MutableImageView& out) {
  static_assert(kVectorBytes <= Screen::kOverrun);
  const int64_t width = in.shape.width;
  const int64_t period = screen.period;
  const int scale = screen.scale;
  const int64_t last = width - kVectorBytes;
  const int64_t last_place = (left + std::max<int64_t>(last, 0)) % period;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const from = reinterpret_cast<const T*>(in.at(y));
    auto* const to = reinterpret_cast<uint8_t*>(out.at(y));
    const T* const lifts = reinterpret_cast<const T*>(screen.rows.data()) +
                           (top + y) % screen.side * (period + Screen::kOverrun);
    if (last < 0) {
      for (int64_t x = 0; x < width; ++x) {
        to[x] = static_cast<uint8_t>(screened(quantiser, scale, from[x], lifts[left + x]));
      }
      continue;
    }
    for (int64_t x = 0, place = left; x < last; x += kVectorBytes) {
      prefetch(to + x, 1024);
      store(screen_vector(quantiser, scale, from + x, lifts + place), to + x);
      place += place + kVectorBytes < period ? kVectorBytes : kVectorBytes - period;
    }
    store(screen_vector(quantiser, scale, from + last, lifts + last_place), to + last);
  }
}

void screen_rows(const Screen& screen, Quantiser quantiser, int64_t top, int64_t left,
                 const ImageView& in, const MutableImageView& out) {
  const bool bytes = in.shape.dtype == DType::kUint8;
  (bytes ? screen_values<uint8_t> : screen_values<uint16_t>)(screen, quantiser, top, left, in, out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void ScreenStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                      Workspace& /*workspace*/) const {
  const ImageView rows = in.rows(top, out.shape.height);
  PIXLANE_KERNEL(screen_rows)(*screen_, quantiser_, top_ + top, left_, rows, out);
}

}  // namespace pixlane::detail
#endif
