// The arithmetic that makes tables and bounds from a survey. It is plain C that both the host and
// the kernels compile, so that nothing has to leave a device between the two passes.
#pragma once

#include "core/dialect_rules.h"
#include "stages/enhance/enhance_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-loop-convert, modernize-use-auto)
// NOLINTBEGIN(modernize-avoid-c-style-cast, readability-use-std-min-max)

/// 255 / count, correctly rounded, which a device's own division need not be. `count` is not 0.
RULE float share_of_255(uint64_t count) {
  float divisor = (float)count;
  float scale = 1.0F / 65536 / 65536 / 65536;
  while (divisor >= 16777216.0F) {
    divisor *= 0.5F;
    scale *= 0.5F;
  }
  // At least 31 bits, and one more that says whether others follow.
  const uint64_t dividend = (uint64_t)255 << 48;
  const uint64_t quotient = dividend / (uint32_t)divisor;
  return (float)(quotient | (quotient * (uint32_t)divisor != dividend ? 1 : 0)) * scale;
}

RULE uint32_t equalized_byte(uint64_t above_lowest, float share) {
  return (uint32_t)round_even((float)above_lowest * share);
}

/// What `equalize` gives a level that `so_far` of the `pixels` have or are below, where `lowest` of
/// them have the lowest level present. Bytes are OpenCV's.
RULE uint32_t equalized(uint32_t level, uint64_t so_far, uint64_t lowest, uint64_t pixels,
                        int value_bytes) {
  const uint64_t others = pixels - lowest;
  if (others == 0 || so_far == 0) return level;
  if (value_bytes == 2) return (uint32_t)(((so_far - lowest) * 65535 + others / 2) / others);
  return equalized_byte(so_far - lowest, share_of_255(others));
}

/// What Pillow's equalize gives a byte that `below` of the `pixels` are less than, where `highest`
/// of them have the highest level present.
RULE uint32_t equalized_by_pillow(uint32_t level, uint64_t below, uint64_t highest,
                                  uint64_t pixels) {
  const uint64_t step = (pixels - highest) / 255;
  if (step == 0) return level;
  const uint64_t result = (below + step / 2) / step;
  return result < 255 ? (uint32_t)result : 255;
}

#if !defined(DEVICE_CODE) || defined(HAS_DOUBLES)
/// What `autocontrast` gives a level, where those present run from `low` to `high`. Bytes are
/// Pillow's, whose doubles fall just short of some whole numbers.
RULE uint32_t autocontrasted(int level, int low, int high, int value_bytes) {
  if (high <= low) return (uint32_t)level;
  if (value_bytes == 2) {
    return (uint32_t)(clamped(level, low, high) - low) * 65535 / (uint32_t)(high - low);
  }
  const double scale = 255.0 / (high - low);
  return (uint32_t)clamped((int)(level * scale + -low * scale), 0, 255);
}
#endif

/// Posterises a float to so many `levels` unless that is 0, and inverts it from `threshold` up.
RULE float mapped_float(float value, float levels, float threshold) {
  if (levels > 0 && value == value) {  // NOLINT(misc-redundant-expression): NaN stays.
    const float step = float_of_bits(0x7F000000 - bits_of_float(levels));  // It is a power of two.
    const float below = value < 1 - step ? value : 1 - step;
    const float inside = value > 0 ? below : 0;
    value = (float)(int)(inside * levels) * step;
  }
  return value >= threshold ? 1 - value : value;
}

/// The least of 8, 10, 12, 14 and 16 bits that holds the bits set in `used`.
RULE int depth_holding(uint32_t used) {
  int depth = 8;
  while (used >> depth != 0) depth += 2;
  return depth;
}

/// A value of `depth` bits, scaled so that their greatest becomes 65535, and rounded. The last term
/// divides by that greatest value, exactly, for dividends up to its square.
RULE uint32_t stretched(uint32_t value, int depth) {
  const uint32_t raised = value << (16 - depth);
  const uint32_t rest = raised - value + (1U << (depth - 1));
  return raised + ((rest + (rest >> depth)) >> depth);
}

/// CLAHE counts a uint16 at the next node up. Node 16 n is 257 n, the uint8 level n.
RULE uint32_t node_above(uint32_t value) { return (kNodesPerLevel * value + 256) / 257; }

/// The pixels of one tile at a uint8 level, or at the nodes after the last level's up to its own.
RULE uint32_t count_at(const TABLE uint32_t* counts, int level, int value_bytes) {
  if (value_bytes == 1 || level == 0) return counts[level];
  uint32_t count = 0;
  for (int node = 0; node < kNodesPerLevel; ++node) count += counts[kNodesPerLevel * level - node];
  return count;
}

/// One tile's table, as OpenCV makes it for uint8. For uint16 the same 256 levels are clipped, and
/// each then shares what it keeps among its nodes as its pixels were shared.
RULE void clahe_table(const TABLE uint32_t* counts, struct Clipping clipping,
                      TABLE uint16_t* table) {
  // Two sums, because Oclgrind lacks the saturating subtraction that one would compile to.
  uint32_t pixels = 0;
  uint32_t all_kept = 0;
  for (int level = 0; level < 256; ++level) {
    const uint32_t count = count_at(counts, level, clipping.value_bytes);
    pixels += count;
    all_kept += count < clipping.limit ? count : clipping.limit;
  }
  const uint32_t excess = pixels - all_kept;
  uint32_t rest = excess % 256;
  const uint32_t rest_step = rest > 0 ? 256 / rest : 0;
  uint32_t next_extra = 0;
  uint32_t so_far = 0;
  for (uint32_t level = 0; level < 256; ++level) {
    const uint32_t count = count_at(counts, (int)level, clipping.value_bytes);
    const uint32_t kept = count < clipping.limit ? count : clipping.limit;
    uint32_t added = excess / 256;
    if (rest > 0 && level == next_extra) {
      ++added;
      --rest;
      next_extra += rest_step;
    }
    const uint32_t own = clipping.value_bytes == 1 ? level : kNodesPerLevel * level;
    uint64_t below = 0;
    for (uint32_t node = 1; node < kNodesPerLevel && own > level; ++node) {
      below += counts[own - kNodesPerLevel + node];
      // In 65536ths of a pixel.
      const uint64_t mass = ((uint64_t)so_far << 16) +
                            kept * (below > 0 ? (below << 16) / count : 0) +
                            (uint64_t)added * node * (65536 / kNodesPerLevel);
      table[own - kNodesPerLevel + node] =
          (uint16_t)round_even((float)(int64_t)mass * (1.0F / 65536) * clipping.scale);
    }
    so_far += kept + added;
    table[own] = (uint16_t)round_even((float)so_far * clipping.scale);
  }
  if (clipping.value_bytes == 2) table[255 * kNodesPerLevel + 1] = 65535;
}

/// The two tiles whose middles a position lies between, and how much of the second it takes.
struct Between {
  int first;
  int second;
  float share;
};

RULE struct Between tiles_around(struct TileAxis axis, int position) {
  const float place = (float)(axis.first + position) * axis.tiles_per_pixel - 0.5F;
  const int before = place < 0 ? -1 : (int)place;
  struct Between between;
  between.first = before < 0 ? 0 : before;
  between.second = before + 1 < axis.tiles ? before + 1 : axis.tiles - 1;
  between.share = place - (float)before;
  return between;
}

/// A uint16's entry lies between two nodes'.
RULE float clahe_entry(const TABLE uint16_t* table, uint32_t value, int value_bytes) {
  if (value_bytes == 1) return (float)table[value];
  const uint32_t node = kNodesPerLevel * value / 257;
  const float low = (float)table[node];
  const float past = (float)(kNodesPerLevel * value % 257) * (1.0F / 257);
  return low + ((float)table[node + 1] - low) * past;
}

RULE uint32_t clahe_value(const TABLE uint16_t* tables, int tiles_across, struct Between rows,
                          struct Between columns, uint32_t value, int value_bytes) {
  const int64_t entries = value_bytes == 1 ? 256 : kClaheNodes;
  float sum = 0;
  for (int i = 0; i < 2; ++i) {
    const TABLE uint16_t* row =
        tables + entries * tiles_across * (i == 0 ? rows.first : rows.second);
    const float left = clahe_entry(row + entries * columns.first, value, value_bytes);
    const float right = clahe_entry(row + entries * columns.second, value, value_bytes);
    sum += (left * (1 - columns.share) + right * columns.share) *
           (i == 0 ? 1 - rows.share : rows.share);
  }
  return (uint32_t)round_even(sum);
}

/// A number that is not negative, lowest limb first. The largest here has 258 bits.
enum { kLimbs = 9 };  // NOLINT(performance-enum-size)
struct BigInt {
  uint32_t limbs[kLimbs];
};

/// high * 2^32 + low, which is below 2^96.
RULE struct BigInt big_of(uint64_t high, uint64_t low) {
  struct BigInt big = {{0}};
  high += low >> 32;
  big.limbs[0] = (uint32_t)low;
  big.limbs[1] = (uint32_t)high;
  big.limbs[2] = (uint32_t)(high >> 32);
  return big;
}

RULE struct BigInt times(struct BigInt big, uint64_t factor) {
  uint64_t carry = 0;
  for (int i = 0; i < kLimbs; ++i) {
    const uint64_t limb = big.limbs[i];
    const uint64_t low = limb * (uint32_t)factor + (uint32_t)carry;
    big.limbs[i] = (uint32_t)low;
    carry = limb * (factor >> 32) + (carry >> 32) + (low >> 32);
  }
  return big;
}

/// It wraps, which sets the top bit.
RULE struct BigInt minus(struct BigInt big, struct BigInt less) {
  uint64_t borrow = 0;
  for (int i = 0; i < kLimbs; ++i) {
    const uint64_t difference = (uint64_t)big.limbs[i] - less.limbs[i] - borrow;
    big.limbs[i] = (uint32_t)difference;
    borrow = difference >> 63;
  }
  return big;
}

RULE bool is_below(struct BigInt a, struct BigInt b) {
  return minus(a, b).limbs[kLimbs - 1] >> 31 != 0;
}

/// Bound `which` of `local_enhance`, for `multiple` billionths of the image's mean or deviation.
/// The four are the least and the most of a window's sum S1, and then of area * S2 - S1^2. None is
/// above 2^62, which no window reaches.
RULE int64_t local_bound(struct Moments image, uint64_t area, uint64_t multiple, int which) {
  struct BigInt above = big_of(0, image.sum);
  struct BigInt below = times(big_of(0, image.pixels), kBillion);
  if (which >= 2) {
    above = minus(times(big_of(image.squares_high, image.squares_low), image.pixels),
                  times(above, image.sum));
    above = times(times(above, multiple), area);
    below = times(times(below, image.pixels), kBillion);
  }
  above = times(times(above, multiple), area);
  uint64_t bound = 0;
  for (uint64_t bit = (uint64_t)1 << 61; bit > 0; bit /= 2) {
    if (!is_below(above, times(below, bound + bit))) bound += bit;
  }
  return (int64_t)bound + (which % 2 == 0 && is_below(times(below, bound), above) ? 1 : 0);
}

/// `value` times `gain` billionths, with halves rounded up.
RULE uint32_t gained(uint32_t value, uint64_t gain, uint32_t white) {
  const uint64_t product = (gain * value + kBillion / 2) / kBillion;
  return product < white ? (uint32_t)product : white;
}

/// As `grayscale` gives it.
RULE uint32_t luminance_of(uint32_t red, uint32_t green, uint32_t blue) {
  return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
}

/// A colour whose luminance goes from `before` to `after` keeps its hue if each channel's distance
/// from the luminance is scaled alike. This is that scale, in 32768ths: the luminance's own, which
/// keeps the saturation too, or less if the `highest` channel would pass white.
RULE int chroma_scale(uint32_t before, uint32_t after, uint32_t highest, uint32_t white) {
  if (after == before) return 1 << kChromaBits;
  const uint32_t own = (after << kChromaBits) / (before > 0 ? before : 1);
  const uint32_t most =
      ((white - after) << kChromaBits) / (highest > before ? highest - before : 1);
  return (int)(own < most ? own : most);
}

RULE uint32_t relit(uint32_t channel, uint32_t before, uint32_t after, int scale) {
  return after + ((((int)channel - (int)before) * scale + (1 << (kChromaBits - 1))) >> kChromaBits);
}

// NOLINTEND(modernize-avoid-c-style-cast, readability-use-std-min-max)
// NOLINTEND(modernize-avoid-c-arrays, modernize-loop-convert, modernize-use-auto)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
