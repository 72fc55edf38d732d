// What decides each dot. It is plain C that both the host and the kernels compile.
//
// A table first takes each gray to a *position*: a level, and the fraction of the way to the next.
// Tone curves, linear light and uneven palettes are all in that table, so the methods know only
// positions. For colours the table is a grid of the nearest points in the palette's convex hull,
// since an error that no mix of the inks can cancel would smear.
#pragma once

#include "core/dialect_rules.h"
#include "stages/halftone/halftone_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-*)

/// From 0 to 1. A NaN is 0.
RULE float unit_of(float value, float scale) {
  const float unit = value * scale;
  if (unit > 1) return 1;
  return unit > 0 ? unit : 0;
}

/// `paper` is a level from 0 to `white`, and `paper_unit` is that divided by `white`.
RULE int on_paper(float unit, float alpha, int white, int paper, float paper_unit) {
  return paper - (int)round_even((paper_unit - unit) * alpha * (float)white);
}

/// Interpolates in the tetrahedron of nodes that holds the colour.
RULE uint32_t colour_in_gamut(const TABLE int32_t* nodes, uint32_t rgb) {
  // Each key is how far the colour is along one axis of its cell, above that axis's stride.
  int keys[3];
  int node = 0;
  for (int c = 0, stride = 1; c < 3; ++c, stride *= kGamutNodes) {
    const int place = (int)((rgb >> 8 * c & 255) * 4112 + 128) >> 8;
    const int cell = min(place >> 8, kGamutNodes - 2);
    keys[c] = (place - 256 * cell) << 16 | stride;
    node += cell * stride;
  }
  const int most = max(max(keys[0], keys[1]), keys[2]);
  const int least = min(min(keys[0], keys[1]), keys[2]);
  const int order[4] = {most, keys[0] + keys[1] + keys[2] - most - least, least, 0};
  int sums[3] = {128, 128, 128};
  for (int corner = 0, left = 256; corner < 4; ++corner) {
    const int weight = left - (order[corner] >> 16);
    for (int c = 0; c < 3; ++c) sums[c] += weight * (nodes[node] >> 10 * c & 1023);
    left -= weight;
    node += order[corner] & 0xFFFF;
  }
  return (uint32_t)(sums[0] >> 8 | sums[1] >> 8 << 10 | sums[2] >> 8 << 20);
}

/// After the nodes come `count` pairs: RGB bytes, and the entry that they must become.
RULE uint32_t colour_to_diffuse(const TABLE int32_t* nodes, int count, uint32_t rgb) {
  const TABLE int32_t* pure = nodes + (int64_t)kGamutNodes * kGamutNodes * kGamutNodes;
  for (int i = 0; i < 2 * count; i += 2) {
    if ((uint32_t)pure[i] == rgb) return (uint32_t)(kPureColour | pure[i + 1]);
  }
  return colour_in_gamut(nodes, rgb);
}

RULE int screened(struct Quantiser quantiser, int scale, int position, int lift) {
  return ((position + lift) * scale >> quantiser.bits) * quantiser.gain;
}

// Each rule of diffusion takes the weighted sum of the neighbours' errors in `error`, and leaves
// the pixel's own there.

RULE int pillow_dot(int value, int* error) {
  const int level = clamped(value + *error / 16, 0, 255);
  const int dot = level > 128 ? 255 : 0;
  *error = level - dot;
  return dot;
}

RULE int reciprocal_of(int whole) { return (32768 + whole / 2) / whole; }
RULE int share_of(int sum, int reciprocal) { return (sum * reciprocal + 16384) >> 15; }

/// Whether to take the level above. A pixel on a level stays there, and passes the error on.
RULE int goes_up(int fraction, int tilt, int reciprocal, int* error) {
  const int level = fraction + share_of(*error, reciprocal);
  const int up = (int)(level + tilt >= kLevelStep / 2) & (int)(fraction > 0);
  *error = level - up * kLevelStep;
  return up;
}

RULE int fraction_of(struct Quantiser quantiser, int position) {
  return position << (kLevelBits - quantiser.bits) & (kLevelStep - 1);
}

RULE int gray_dot(struct Quantiser quantiser, int position, int reciprocal, int* error) {
  const int up = goes_up(fraction_of(quantiser, position), 0, reciprocal, error);
  return ((position >> quantiser.bits) + up) * quantiser.gain;
}

/// The noise, from 0 to 63, moves the threshold by up to a quarter of a step either way.
RULE int start_dot(int start, int reciprocal, int* error) {
  const int fraction = start & (kLevelStep - 1);
  const int tilt = 8 * (start >> kLevelBits) - 252;
  return (int)(fraction > 0) + goes_up(fraction, tilt, reciprocal, error);
}

/// An entry of `palette` is four words: its colour; twice its weighted red and green, as two
/// halves; the same for blue; and its weighted square. Those give its distance, less a constant.
RULE int colour_dot(const TABLE struct Diffusion* diffusion, const TABLE int32_t* palette,
                    uint32_t colour, int reciprocal, int* errors) {
  for (int c = 0; c < 3; ++c) errors[c] = share_of(errors[c], reciprocal);
  int index = (int)(colour & 255);
  if ((colour & kPureColour) == 0) {
    for (int c = 0; c < 3; ++c) errors[c] += (int)(colour >> 10 * c & 1023);
    int best = 0x7FFFFFFF;
    for (int i = 0; i < diffusion->colours; ++i) {
      const TABLE int32_t* entry = palette + (int64_t)4 * i;
      const int near =
          (entry[1] & 0xFFFF) * errors[0] + (entry[1] >> 16) * errors[1] + entry[2] * errors[2];
      best = min(best, ((entry[3] - near) & ~255) | i);
    }
    index = best & 255;
    for (int c = 0; c < 3; ++c) errors[c] -= palette[(int64_t)4 * index] >> 10 * c & 1023;
  }
  for (int c = 0; c < 3; ++c) {
    errors[c] = clamped(errors[c], -kMostColourError, kMostColourError);
  }
  return index;
}

RULE int diffused(int rule, const TABLE struct Diffusion* diffusion, const TABLE int32_t* palette,
                  uint32_t value, int reciprocal, int* errors) {
  if (rule == kRuleColour) return colour_dot(diffusion, palette, value, reciprocal, errors);
  if (rule == kRulePillow) return pillow_dot((int)value, errors);
  return rule == kRuleStart ? start_dot((int)value, reciprocal, errors)
                            : gray_dot(diffusion->quantiser, (int)value, reciprocal, errors);
}

/// The weighted sum of the errors that reach (y, x), from a plane with no gaps. Odd rows of a
/// `serpentine` run from right to left.
RULE int errors_reaching(const TABLE struct Shares* shares, const TABLE int16_t* errors, int width,
                         int y, int x, int serpentine) {
  int sum = 0;
  for (int up = 0; up <= min(y, 2); ++up) {
    const int forwards = (serpentine & (y - up)) != 0 ? -1 : 1;
    for (int along = -2; along <= (up == 0 ? -1 : 2); ++along) {
      const int from = x + along * forwards;
      if (from < 0 || from >= width) continue;
      sum += (up == 0 ? shares->before[-1 - along] : shares->above[up - 1][along + 2]) *
             errors[(int64_t)(y - up) * width + from];
    }
  }
  return sum;
}

// NOLINTEND(modernize-*)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
