// The jobs of the halftones' kernels, and the constants that define their arithmetic.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum {
  /// The distance between two levels, in the units of errors and thresholds.
  kLevelBits = 10,
  kLevelStep = 1 << kLevelBits,

  /// A colour is a word of three numbers from 0 to this, 10 bits each, red lowest. With more,
  /// the sums of errors that gray needs among colours would not fit 16 bits.
  kFullColour = 510,
  kMostColourError = 682,
  /// Or this, and the index of the palette entry that it must become.
  kPureColour = 1 << 30,
  kGamutNodes = 17,

  /// Each row of a wavefront is this many pixels behind the one above.
  kRowLag = 3,
  /// A pixel takes errors from no more steps back than this.
  kStepsBack = 8,
  /// A device diffuses this many rows for this many steps at once.
  kFrontSide = 64,

  /// The side of the blue noise, and of the tiles that a sweep visits.
  kMaskSide = 64,
  kMaskSites = kMaskSide * kMaskSide,
  /// How far the eye's blur reaches, and so how far a dot's effect on another's gain.
  kBlurReach = 5,
  kDotReach = 2 * kBlurReach,
  /// The same for a swap, from the site that starts it.
  kSwapReach = kDotReach + 1,
  kSwapSide = 2 * kSwapReach + 1,
  kEffectsSide = kSwapSide + 2,
  /// A dot's effect on its own gain.
  kOwnEffect = 4096,
  /// The sites of a tile are tried in phases of no more than this many, which are far apart.
  kPhaseSites = 16,
  kMostPhases = 320,
  /// The side of the squares that a device blurs.
  kBlurSide = 32,
};

/// What a swap may do with a pixel. A pixel on a level is fixed.
enum { kDotFixed = 0, kDotLow = 1, kDotHigh = 2 };

/// What is diffused: bytes, positions or colours. Or a search's start, where noise takes the place
/// of a position's level, and the result is `kDotLow` and so on.
enum { kRulePillow, kRuleGray, kRuleColour, kRuleStart };

struct OnPaperJob {
  struct Work work;
  int32_t value_bytes;
  int32_t out_value_bytes;
  int32_t channels;
  float scale;
  int32_t paper[4];
  float paper_units[4];
};

struct LookUpJob {
  struct Work work;
  int32_t value_bytes;
  int32_t pixel_bytes;
};

struct GamutJob {
  struct Work work;
  int32_t pure_count;
};

/// A position is a level's index, and below it this many `bits` of the way to the next level. The
/// result is the index chosen, times `gain`.
struct Quantiser {
  int32_t bits;
  int32_t gain;
};

struct ScreenJob {
  struct Work work;
  struct Quantiser quantiser;
  int32_t scale;
  int32_t value_bytes;
  int32_t side;
  int32_t top;
  int32_t left;
};

/// The shares of its neighbours' errors that a pixel takes, where rows run from left to right.
struct Shares {
  int32_t before[2];    ///< From one pixel back, and two.
  int32_t above[2][5];  ///< From one row up, and two; from two pixels left to two right.
  int32_t whole;
};

struct Diffusion {
  struct Shares shares;
  struct Quantiser quantiser;
  int32_t rule;
  int32_t colours;
};

/// `work.out` is the result, and `errors`, from there, a plane of int16 for each channel.
struct DiffuseJob {
  struct Work work;
  struct Diffusion diffusion;
  int64_t errors;
  /// For a wavefront, the first tile's band, and its place along the band. Or rows to do in turn.
  int32_t first;
  int32_t place;
};

/// Halves of symmetrical kernels, from the centre out.
struct Blurs {
  float window[kBlurReach + 1];  ///< SSIM's.
  float effect[kDotReach + 1];   ///< The eye's, twice over, and 1 at the centre.
};

struct Search {
  struct Blurs blurs;
  struct Quantiser quantiser;
  float to_unit;    ///< From positions to 0..1.
  float step;       ///< Between two levels, in that range.
  float structure;  ///< From the slope of SSIM to gains.
  uint32_t seed;
  /// What moving a lone dot loses: to a side, and to a corner.
  int32_t side_cost;
  int32_t corner_cost;
  int32_t phases;
};

/// `work.in` is the positions, and `work.out` the dots. The planes count from those, and have no
/// gaps.
struct SearchJob {
  struct Work work;
  struct Search search;
  int64_t starts;  ///< uint16, for the first diffusion.
  int64_t slopes;  ///< Three of floats.
  int64_t gains;   ///< int16.
  int32_t sweep;
  int32_t odd_rows;
  int32_t odd_columns;
};

#if !defined(DEVICE_CODE) || defined(HAS_DOUBLES)
/// `work` has the size of the windows' centres. Each tile writes two int64 sums.
struct QualityJob {
  struct Work work;
  double window[kBlurReach + 1];
  double eye[kBlurReach + 1];
  double to_unit[2];
  int64_t side_pitch;
  int32_t value_bytes[2];
};
#endif

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
