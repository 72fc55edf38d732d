#include "ops/levels.h"

#include <array>

#include "ops/bands.h"
#include "stages/adjust/adjust.h"
#include "stages/convolve/convolve.h"

namespace pixlane::detail {
namespace {

bool has_low_white(Chain& chain) { return white_in(chain) < white_of(chain.shape().dtype); }

}  // namespace

float white_in(Chain& chain) {
  const DType dtype = chain.shape().dtype;
  return dtype == DType::kUint16 ? static_cast<float>(chain.channels().white) : white_of(dtype);
}

void stretch_to_full_range(Chain& chain) {
  if (!has_low_white(chain)) return;
  const Weights scale{UINT16_MAX / static_cast<double>(chain.channels().white)};
  add_for_channels(chain, stage_of<ConvolveStage>(general_convolution(scale, DType::kUint16),
                                                  Border::kReflect101));
  forget_stored_range(chain);
}

void clamp_to_white(Chain& chain) {
  if (!has_low_white(chain)) return;
  // Every adjustment clamps, and this one does nothing else.
  constexpr std::array kUnchanged{Adjustment{Adjustment::Kind::kBrightness, 1}};
  add_for_first_channels(chain, chain.shape().channels,
                         stage_of<AdjustStage>(kUnchanged, white_in(chain)));
}

void forget_stored_integers(Chain& chain) {
  if (chain.shape().dtype == DType::kFloat32) chain.channels().stored_bits = 0;
}

void forget_stored_range(Chain& chain) {
  chain.channels().white = UINT16_MAX;
  chain.channels().stored_bits = 0;
}

}  // namespace pixlane::detail
