#include "ops/appearance.h"

#include "ops/levels.h"
#include "stages/host/inks.h"
#include "stages/host/profile.h"

namespace pixlane::detail {

void lower_to_srgb(Chain& chain) {
  Channels& channels = chain.channels();
  const ColourModel model = channels.model;
  const std::vector<std::byte> profile = std::exchange(chain.metadata().profile, {});
  const bool has_profile = profile_suits(profile, model);
  if (model == ColourModel::kCmyk && !has_profile) {
    if (chain.shape().pixel_bytes() == 4) {
      chain.add<AlphaStage>(chain.shape(), AlphaStage::Action::kInkToRgb);
    } else {
      chain.add<InkStage>(chain.shape());
      chain.keep_on_host();
    }
    channels = {ColourModel::kRgb, channels.has_alpha};
    return;
  }
  if (model == ColourModel::kGray || model == ColourModel::kRgb) {
    // Integers that are kept as floats are measurements, which have no white.
    const bool has_white = chain.shape().dtype != DType::kFloat32 || channels.stored_bits == 0 ||
                           channels.stored_kind == NumberKind::kFloat;
    if (!has_profile || !has_white || ProfileStage::is_srgb(model, profile)) return;
  }
  stretch_to_full_range(chain);
  chain.add<ProfileStage>(chain.shape(), model, profile);
  chain.keep_on_host();
  channels = {model == ColourModel::kGray ? model : ColourModel::kRgb, channels.has_alpha};
}

void lower_to_plain_inks(Chain& chain) {
  const Shape inks{chain.shape().height, chain.shape().width, 4};
  if (chain.shape() == inks) return;
  chain.add<ChannelStage>(chain.shape(), inks, ChannelStage::Sources{0, 1, 2, 3});
  chain.channels() = {ColourModel::kCmyk};
}

void lower_to_channels(Chain& chain, int colours, bool alpha, DType dtype) {
  if (dtype != chain.shape().dtype) stretch_to_full_range(chain);
  const Shape input = chain.shape();
  Channels& channels = chain.channels();
  const bool has_colour = channels.model == ColourModel::kRgb;
  const int count = colours + (alpha ? 1 : 0);
  if (input.channels == count && input.dtype == dtype && channels.has_alpha == alpha &&
      has_colour == (colours == 3)) {
    return;
  }
  ChannelStage::Sources sources{0, has_colour ? 1 : 0, has_colour ? 2 : 0};
  sources[colours] = channels.has_alpha ? input.channels - 1 : ChannelStage::kOpaque;
  chain.add<ChannelStage>(input, Shape{input.height, input.width, count, dtype}, sources);
  if (dtype != input.dtype) channels = {};
  channels.model = colours == 3 ? ColourModel::kRgb : ColourModel::kGray;
  channels.has_alpha = alpha;
}

}  // namespace pixlane::detail
