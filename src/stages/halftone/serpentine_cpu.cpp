// Error diffusion in serpentine order. Each row needs all of the last, so vectors can only add up
// what comes from above.
#include "core/dispatch.h"
#include "stages/halftone/carry.h"
#include "stages/halftone/rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/serpentine_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// Fills row `y` of the carry, which is a ring of three, with the sums from the other two.
void sum_above(const Shares& shares, const Carry& carry, int channel, int64_t y, int64_t width) {
  int16_t* const sums = carry.row(channel, y % 3);
  const std::array<const int16_t*, 2> above{carry.row(channel, (y + 2) % 3),
                                            carry.row(channel, (y + 1) % 3)};
  const std::array<int64_t, 2> forwards{y % 2 == 0 ? -1 : 1, y % 2 == 0 ? 1 : -1};
  for (int64_t x = 0; x < width; x += kVectorBytes / 2) {
    Shorts sum = splat<int16_t>(0);
    for (size_t up = 0; up < 2; ++up) {
      for (int64_t along = -2; along <= 2; ++along) {
        sum = hn::Add(sum, hn::Mul(load<int16_t>(above[up] + x + along * forwards[up]),
                                   splat(static_cast<int16_t>(shares.above[up][along + 2]))));
      }
    }
    store(sum, sums + x);
  }
  std::fill_n(sums + width, kVectorBytes / 2, 0);
}

template <int kRule, class Value>
void diffuse_each(const Diffuser& diffuser, const Carry& carry, const ImageView& in, int64_t top,
                  const MutableImageView& out) {
  constexpr int kChannels = kRule == kRuleColour ? 3 : 1;
  const Diffusion diffusion = diffuser.diffusion;
  const int32_t* const palette = diffuser.entries();
  const int reciprocal = reciprocal_of(diffusion.shares.whole);
  // Each pixel waits for the last, so the reciprocal is folded into the weights.
  const int last_share = diffusion.shares.before[0] * reciprocal;
  const int64_t width = in.shape.width;
  for (int64_t y = top; y < top + in.shape.height; ++y) {
    std::array<int16_t*, kChannels> rows{};
    for (int c = 0; c < kChannels; ++c) {
      sum_above(diffusion.shares, carry, c, y, width);
      rows[c] = carry.row(c, y % 3);
    }
    const std::byte* const from = in.at(y - top);
    std::byte* const to = out.at(y - top);
    std::array<int, 3> errors{};
    std::array<int, 3> earlier{};
    const int64_t step = y % 2 == 0 ? 1 : -1;
    for (int64_t i = 0, x = step > 0 ? 0 : width - 1; i < width; ++i, x += step) {
      for (int c = 0; c < kChannels; ++c) {
        const int others = rows[c][x] + diffusion.shares.before[1] * earlier[c];
        earlier[c] = errors[c];
        errors[c] = others * reciprocal + last_share * errors[c];
      }
      Value value = 0;
      std::memcpy(&value, from + x * sizeof(Value), sizeof(Value));
      to[x] = static_cast<std::byte>(diffused(kRule, &diffusion, palette, value, 1, errors.data()));
      for (int c = 0; c < kChannels; ++c) rows[c][x] = static_cast<int16_t>(errors[c]);
    }
  }
}

void serpentine_rows(const Diffuser& diffuser, const Carry& carry, const ImageView& in, int64_t top,
                     const MutableImageView& out) {
  if (diffuser.diffusion.rule == kRuleColour) {
    diffuse_each<kRuleColour, uint32_t>(diffuser, carry, in, top, out);
  } else {
    diffuse_each<kRuleGray, uint16_t>(diffuser, carry, in, top, out);
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void diffuse_serpentine(const Diffuser& diffuser, const Carry& carry, const ImageView& in,
                        int64_t top, const MutableImageView& out) {
  PIXLANE_KERNEL(serpentine_rows)(diffuser, carry, in, top, out);
}

}  // namespace pixlane::detail
#endif
