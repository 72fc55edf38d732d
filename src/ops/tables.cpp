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

/// Returns the last stage if a table can be folded into it, or else null.
EndsInTable* last_table(Chain& chain) {
  if (count_without_alpha(chain) != colours_of(chain.shape())) return nullptr;
  if (const auto* adjustment = dynamic_cast<const AdjustStage*>(chain.last_stage())) {
    LevelTable table = adjustment->as_table();
    if (table.empty()) return nullptr;
    chain.remove_last_stage();
    chain.add<TableStage>(chain.shape(), std::move(table));
  }
  return dynamic_cast<EndsInTable*>(chain.last_stage());
}

/// Integers become `function(value, white)`. For floats, see `mapped_float`.
void lower_mapping(Chain& chain, const auto& function, float levels, float threshold) {
  check_light(chain);
  if (chain.shape().dtype == DType::kFloat32) {
    add_for_first_channels(chain, count_without_alpha(chain),
                           stage_of<TableStage>(levels, threshold));
    forget_stored_integers(chain);
    return;
  }
  const auto white = static_cast<int>(white_in(chain));
  LevelTable table(levels_of(chain.shape().dtype));
  for (int level = 0; level < std::ssize(table); ++level) {
    table[level] = static_cast<uint16_t>(function(std::min(level, white), white));
  }
  lower_table(std::move(table), chain);
}

}  // namespace

void detail::lower_table(LevelTable table, Chain& chain) {
  if (EndsInTable* last = last_table(chain)) {
    last->follow_with(table);
  } else {
    add_for_first_channels(chain, count_without_alpha(chain), stage_of<TableStage>(table));
  }
}

bool detail::fold_into_table(std::span<const Adjustment> adjustments, Chain& chain) {
  if (chain.shape().dtype != DType::kUint8 || adjustments.size() != 1 ||
      chain.last_stage() == nullptr ||
      (adjustments[0].kind != Adjustment::Kind::kBrightness &&
       adjustments[0].kind != Adjustment::Kind::kGamma)) {
    return false;
  }
  EndsInTable* const last = last_table(chain);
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
  lower_mapping(
      chain, [&](int value, int /*white*/) { return value >> (depth - bits) << (depth - bits); },
      static_cast<float>(1 << bits), std::numeric_limits<float>::quiet_NaN());
}

void Solarize::check() const { check_between("threshold", threshold, 0, 1e38); }

void Solarize::lower(Chain& chain) const {
  lower_mapping(
      chain, [&](int value, int white) { return value < threshold ? value : white - value; }, 0,
      static_cast<float>(threshold));
}

}  // namespace pixlane
