#include "ops/tables.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "pixlane/ops/photometric.h"
#include "stages/enhance/counts.h"

namespace pixlane {

using namespace detail;

namespace {

/// Returns the last stage if a table can be folded into it, or else null. An adjustment that is
/// only a table is first replaced with that table.
EndsInTable* end_in_table(Chain& chain) {
  const int colours = count_without_alpha(chain);
  const auto* adjustment = dynamic_cast<const AdjustStage*>(chain.last_stage());
  if (adjustment != nullptr && colours == colours_of(chain.shape())) {
    LevelTable table = adjustment->as_table();
    if (table.empty()) return nullptr;
    chain.remove_last_stage();
    chain.add<TableStage>(chain.shape(), chain.channels().has_alpha, std::move(table));
  }
  auto* const last = dynamic_cast<EndsInTable*>(chain.last_stage());
  return last != nullptr && last->colours() == colours ? last : nullptr;
}

/// Integers follow `rule`, but are inverted about their own white. For floats, see
/// `mapped_float`.
void lower_mapping(Chain& chain, const BitRule& rule, float levels, float threshold) {
  check_light(chain);
  const Shape shape = chain.shape();
  const bool has_alpha = chain.channels().has_alpha;
  if (shape.dtype == DType::kFloat32) {
    chain.add<TableStage>(shape, has_alpha, levels, threshold);
    forget_stored_integers(chain);
    return;
  }
  const bool folds = end_in_table(chain) != nullptr;
  if (white_in(chain) == white_of(shape.dtype) && !folds) {
    chain.add<TableStage>(shape, has_alpha, rule);
    return;
  }
  const auto white = static_cast<int>(white_in(chain));
  LevelTable table(levels_of(shape.dtype));
  for (int level = 0; level < std::ssize(table); ++level) {
    const int value = std::min(level, white);
    const bool flips = rule.flipped != 0 && std::cmp_greater_equal(value, rule.threshold);
    table[level] = static_cast<uint16_t>(flips ? white - value : value & rule.kept);
  }
  lower_table(std::move(table), chain);
}

}  // namespace

void detail::lower_table(LevelTable table, Chain& chain) {
  if (EndsInTable* last = end_in_table(chain)) {
    last->follow_with(table);
  } else {
    chain.add<TableStage>(chain.shape(), chain.channels().has_alpha, std::move(table));
  }
}

bool detail::fold_into_table(std::span<const Adjustment> adjustments, Chain& chain) {
  if (chain.shape().dtype != DType::kUint8 || adjustments.size() != 1 ||
      chain.last_stage() == nullptr ||
      (adjustments[0].kind != Adjustment::Kind::kBrightness &&
       adjustments[0].kind != Adjustment::Kind::kGamma)) {
    return false;
  }
  EndsInTable* const last = end_in_table(chain);
  if (last != nullptr) last->follow_with(AdjustStage(chain.shape(), adjustments, 255).as_table());
  return last != nullptr;
}

void Invert::lower(Chain& chain) { Solarize{-HUGE_VAL}.lower(chain); }

void Posterize::check() const { check_count("bits", bits, 0, 16); }

void Posterize::lower(Chain& chain) const {
  const int64_t depth = chain.shape().dtype == DType::kFloat32
                            ? 16
                            : std::bit_width(static_cast<uint32_t>(white_in(chain)));
  if (bits > depth) fail("bits is {}, but the image's values have only {}", bits, depth);
  lower_mapping(chain, {static_cast<uint16_t>(((1 << bits) - 1) << (depth - bits)), 0, 0},
                static_cast<float>(1 << bits), std::numeric_limits<float>::quiet_NaN());
}

void Solarize::check() const { check_between("threshold", threshold, 0, 1e38); }

void Solarize::lower(Chain& chain) const {
  const double most = chain.shape().dtype == DType::kUint8 ? UINT8_MAX : UINT16_MAX;
  const auto level = [&](double value) {
    return static_cast<uint16_t>(std::clamp(value, 0.0, most));
  };
  const BitRule rule{level(most), level(std::ceil(threshold)), level(threshold > most ? 0 : most)};
  lower_mapping(chain, rule, 0, static_cast<float>(threshold));
}

}  // namespace pixlane
