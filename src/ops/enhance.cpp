#include "pixlane/ops/enhance.h"

#include "core/numbers.h"
#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "pixlane/ops/photometric.h"
#include "stages/enhance/clahe.h"
#include "stages/enhance/histogram.h"
#include "stages/enhance/local.h"
#include "stages/enhance/luminance.h"
#include "stages/enhance/stretch.h"
#include "stages/enhance/tables.h"

namespace pixlane {

using namespace detail;

namespace {

const Shape& integer_shape(const Chain& chain) {
  if (chain.shape().dtype == DType::kFloat32) {
    fail("the image is float32, which has no levels to count; it must be uint8 or uint16");
  }
  return chain.shape();
}

/// Adds a stage for the colours, and one for each band.
void add_for_colour_and_bands(Chain& chain, MakeStage make) {
  add_for_colour(chain, make);
  add_for_bands(chain, make);
}

/// Adds stages of one channel, made from their shape and `args`, that read `halo` more rows.
template <class Kind, class... Args>
void add_for_luminance(Chain& chain, int64_t halo, const Args&... args) {
  const auto white = static_cast<uint32_t>(white_in(chain));
  add_for_colour_and_bands(chain, [&](const Shape& shape, int /*first*/) -> std::unique_ptr<Stage> {
    if (shape.channels == 1) return std::make_unique<Kind>(shape, args...);
    const Shape gray{shape.height, shape.width, 1, shape.dtype};
    return std::make_unique<LuminanceStage>(shape, std::make_unique<Kind>(gray, args...), halo,
                                            white);
  });
}

void check_levels_of_light(Chain& chain) {
  integer_shape(chain);
  check_light(chain);
}

void check_multiples(std::string_view name, const Range& range) {
  constexpr double kLargest = 1e6;
  if (range.low < 0 || range.low > range.high || range.high > kLargest) {
    fail("{} is ({}, {}); it must be two numbers from 0 to {}, the smaller first", name, range.low,
         range.high, kLargest);
  }
}

/// So that 0.4 is four tenths, and not the nearest double.
uint64_t billionths(double number) { return round_even(number * 1e9); }

}  // namespace

void Histogram::lower(Chain& chain) {
  chain.add<HistogramStage>(integer_shape(chain));
  chain.channels() = {};
}

void Autocontrast::lower(Chain& chain) {
  check_levels_of_light(chain);
  stretch_to_full_range(chain);
  add_for_first_channels(chain, count_without_alpha(chain),
                         stage_of<SpreadLevelsStage>(SpreadLevelsStage::Method::kAutocontrast));
}

void Equalize::lower(Chain& chain) const {
  check_levels_of_light(chain);
  if (compat == Compat::kPillow) {
    check_bytes("compat 'pillow'", chain.shape());
    add_for_first_channels(chain, count_without_alpha(chain),
                           stage_of<SpreadLevelsStage>(SpreadLevelsStage::Method::kEqualize));
    return;
  }
  stretch_to_full_range(chain);
  add_for_first_channels(chain, count_without_alpha(chain), stage_of<EqualizeStage>());
}

void Clahe::check() const {
  if (clip_limit < 0) fail("clip_limit is {}; it must be 0 or more", clip_limit);
  check_pixels(grid.single ? "grid" : "the rows in grid", grid.height, 1);
  check_pixels("the columns in grid", grid.width, 1);
}

void Clahe::lower(Chain& chain) const {
  check_levels_of_light(chain);
  if (chain.shape().dtype == DType::kUint16 && chain.channels().white == UINT16_MAX) {
    // Cameras of 10 to 14 bits mostly write 16-bit files that do not say so.
    add_for_colour_and_bands(chain, stage_of<StretchStage>());
  }
  stretch_to_full_range(chain);
  add_for_luminance<ClaheStage>(chain, 0, clip_limit, grid);
}

void LocalEnhance::check() const {
  if (window < 1 || window % 2 == 0) fail("window is {}; it must be odd and positive", window);
  if (window > kLongestLocalSide) {
    fail<LimitError>("window is {}; the limit is {}", window, kLongestLocalSide);
  }
  check_between("gain", gain, 0, 65535);
  check_multiples("mean_range", mean_range);
  check_multiples("std_range", std_range);
}

void LocalEnhance::lower(Chain& chain) const {
  check_levels_of_light(chain);
  const LocalRule rule{{billionths(mean_range.low), billionths(mean_range.high),
                        billionths(std_range.low), billionths(std_range.high)},
                       billionths(gain),
                       static_cast<uint32_t>(white_in(chain))};
  add_for_luminance<LocalStage>(chain, window - 1, window, rule, border);
}

}  // namespace pixlane
