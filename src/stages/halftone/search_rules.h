// What defines the structure-aware search. It is plain C that both the host and the kernels
// compile.
//
// The search lowers E = sum (g * (b - x))^2 + weight * sum (1 - SSIM), where b is the dots, x the
// picture and g the eye's blur; the first sum is in steps between levels. With SSIM taken as linear
// in b, half the slope of E at each pixel is its gain: raising p and lowering q changes E / 2 by
// gain(p) - gain(q) + a cost of their distance.
//
// SSIM is linearised about a halftone that has the picture's local mean. A gain is one int16, so
// trying a swap is a subtraction, and making it adds a fixed 23x23 table to the gains.
//
// A sweep visits tiles of 64 pixels a side in four colours, at a random offset. The sites of a tile
// are split into about 290 Poisson-disk sets, whose members are at least 13 pixels apart and so
// independent. A device swaps a set at once and the CPU swaps it in turn, and the dots agree. Each
// visit shifts the sets at random, and first drops the sites that are far from a useful swap.
#pragma once

#include "stages/halftone/rules.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-*)

RULE uint32_t mixed(uint32_t seed, int more) {
  uint32_t bits = (seed + (uint32_t)more + 1) * 0x9E3779B1U;
  bits = (bits ^ bits >> 15) * 0x85EBCA77U;
  return bits ^ bits >> 13;
}

/// A place on the torus of a mask, as row * kMaskSide + column.
RULE int shift_of(uint32_t seed, int sweep, int tile_y, int tile_x) {
  return (int)(mixed(mixed(mixed(seed, sweep), tile_y), tile_x) >> 20);
}

/// How far up and to the left of the image a sweep's tiles start, in the same form.
RULE int origin_of(uint32_t seed, int sweep) { return shift_of(seed, sweep, -1, -1); }

RULE int shifted(int site, int shift) {
  const int last = kMaskSide - 1;
  return ((site & ~last) + (shift & ~last) + ((site + shift) & last)) & (kMaskSites - 1);
}

/// What the first diffusion takes. Without noise it leaves lattices that swaps do not undo. Each
/// tile has the noise at a shift of its own, so that nothing repeats.
RULE int start_of(struct Quantiser quantiser, int position, int rank) {
  return rank >> 6 << kLevelBits | fraction_of(quantiser, position);
}

RULE float unit_at(const TABLE struct Search* search, int position) {
  return (float)position * search->to_unit;
}

/// The mean squared error of the dots that stand for a position.
RULE float grain_at(const TABLE struct Search* search, int position) {
  const float below = unit_at(search, position & ((1 << search->quantiser.bits) - 1));
  return below * (search->step - below);
}

/// From a window's means of the picture, its square and the grain, to three slopes. With dots of
/// the picture's mean, SSIM is 1 - grain / spread; and raising a pixel x from half a step below m
/// to half a step above adds to it in proportion to (x - m) * first + m * second - third.
RULE void find_slopes(float* first, float* second, float* third) {
  const float mean = *first;
  const float grain = *third;
  const float spread = 2 * (*second - mean * mean) + grain + 9e-4F;
  // Devices need not divide exactly, so this is Newton's reciprocal.
  float inverse = float_of_bits(0x7EF311C7U - bits_of_float(spread));
  for (int i = 0; i < 3; ++i) inverse = inverse * (2 - spread * inverse);
  *first = 2 * inverse;
  *second = *first * (grain * inverse);
  *third = *second * mean;
}

/// The values `step` apart around `at`, with half a symmetrical kernel.
RULE float blurred(const SHARED float* at, int64_t step, const TABLE float* weights, int reach) {
  float sum = weights[0] * at[0];
  for (int i = 1; i <= reach; ++i) sum += weights[i] * (at[-i * step] + at[i * step]);
  return sum;
}

/// Whether SSIM's window around the pixel lies in the image.
RULE int has_window(int y, int x, int height, int width) {
  return (int)(min(y, x) >= kBlurReach) & (int)(min(height - y, width - x) > kBlurReach);
}

RULE float tone_error(struct Quantiser quantiser, int position, int dot) {
  return (float)((dot >> 1) * kLevelStep - fraction_of(quantiser, position)) *
         ((float)kOwnEffect / (float)kLevelStep);
}

/// The slopes are those of the windows around the pixel, blurred.
RULE float gain_of(const TABLE struct Search* search, int position, float tone, float first,
                   float second, float third) {
  const float most = 4 * kOwnEffect;
  const float middle = ((float)(position >> search->quantiser.bits) + 0.5F) * search->step;
  float pull = search->structure *
               ((unit_at(search, position) - middle) * first + (middle * second - third));
  pull = pull < most ? pull : most;
  return tone - (pull > -most ? pull : -most);
}

/// Neighbours are numbered from 0 to 7 in reading order.
RULE int neighbour_at(int neighbour, int pitch) {
  const int cell = neighbour + (neighbour >> 2);
  return (cell / 3 - 1) * pitch + cell % 3 - 1;
}

/// Eight times the least that a swap with a neighbour loses, and that neighbour's number.
RULE int best_swap(const SHARED int16_t* gain, const SHARED uint8_t* dot, int pitch, int side_cost,
                   int corner_cost) {
  const int sign = dot[0] == kDotLow ? 1 : -1;
  const int other = kDotLow + kDotHigh - dot[0];
  int best = 0x7FFFFFFF;
  for (int neighbour = 0; neighbour < 8; ++neighbour) {
    const int at = neighbour_at(neighbour, pitch);
    const int cost = (0xA5 >> neighbour & 1) != 0 ? corner_cost : side_cost;
    const int loss = 8 * (sign * (gain[0] - gain[at]) + cost) + neighbour;
    best = min(best, dot[at] == other ? loss : 0x7FFFFFFF);
  }
  return best;
}

/// A site is tried if its best swap would lose less than this when its tile's turn comes. Later
/// sweeps change little, so a loss is then less likely to turn into a gain.
RULE int near_miss_of(int sweep) { return 96 >> min(sweep / 2, 7); }

/// `effects` is a dot's on the gains around it, in a square of `kEffectsSide`. This is the change
/// at (dy, dx) from a pixel that is raised while its neighbour is lowered.
RULE int change_at(const SHARED int16_t* effects, int dy, int dx, int neighbour) {
  const int at = (dy + kEffectsSide / 2) * kEffectsSide + dx + kEffectsSide / 2;
  return effects[at] - effects[at - neighbour_at(neighbour, kEffectsSide)];
}

RULE int gain_after(int gain, int change) { return clamped(gain + change, -32768, 32767); }

RULE int searched(struct Quantiser quantiser, int position, int dot) {
  return ((position >> quantiser.bits) + (dot >> 1)) * quantiser.gain;
}

// NOLINTEND(modernize-*)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
