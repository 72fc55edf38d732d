#include "ops/bands.h"

#include <utility>
#include <vector>

#include "core/fail.h"
#include "stages/groups/groups.h"
#include "stages/point/point.h"

namespace pixlane::detail {
namespace {

void add_in_groups(Chain& chain, const Grouping& grouping, MakeStage make) {
  const Shape image = chain.shape();
  Shape each = image;
  each.channels = grouping.group_channels();
  std::vector<std::unique_ptr<Stage>> stages;
  stages.reserve(grouping.groups());
  for (int group = 0; group < grouping.groups(); ++group) {
    stages.push_back(make(each, grouping.first_of(group)));
  }
  chain.add<SpreadStage>(image, grouping);
  chain.add<GroupsStage>(image, grouping, std::move(stages));
}

/// For kernels that take gray or RGB, and keep a second or a fourth channel.
void add_keeping_the_rest(Chain& chain, const Grouping& grouping, MakeStage make) {
  if (grouping.begin == 0 && grouping.groups() == 1 && chain.shape().channels <= grouping.end + 1) {
    chain.add(make(chain.shape(), 0));
  } else {
    add_in_groups(chain, grouping, make);
  }
}

void add_alpha_stage(Chain& chain, AlphaStage::Action action, DType dtype) {
  const int others = chain.shape().channels - 1;
  if (others == 1 || others == 3) {
    chain.add<AlphaStage>(chain.shape(), action, dtype);
  } else {
    add_in_groups(chain, {0, others, others < 3 ? 1 : 3, true},
                  stage_of<AlphaStage>(action, dtype));
  }
}

/// Colours that have lost a channel to alpha are only bands.
void set_alpha(Channels& channels, int count, bool alpha) {
  channels.has_alpha = alpha && count > 1;
  if (channels.has_alpha && count <= channels_of(channels.model)) {
    channels.model = ColourModel::kGray;
  }
}

}  // namespace

Channels channels_in_memory(const ImageView& image) {
  const Shape& shape = image.shape;
  Channels channels = Channels::usual(shape.channels);
  set_alpha(channels, shape.channels,
            image.alpha.value_or(shape.channels == 4 && shape.dtype == DType::kUint8));
  return channels;
}

void declare_alpha(Chain& chain, std::optional<bool> alpha) {
  if (!alpha) return;
  if (*alpha && chain.shape().channels == 1) fail("alpha is true, but the image has one channel");
  set_alpha(chain.channels(), chain.shape().channels, *alpha);
}

int count_without_alpha(Chain& chain) {
  return chain.shape().channels - (chain.channels().has_alpha ? 1 : 0);
}

void check_light(Chain& chain) {
  const ColourModel model = chain.channels().model;
  if (model != ColourModel::kCmyk && model != ColourModel::kLab) return;
  fail("the image is {}; it must be gray or RGB, as mode 'rgb' reads it",
       model == ColourModel::kCmyk ? "CMYK" : "Lab");
}

void check_gray_or_colour(Chain& chain) {
  check_light(chain);
  const int bands = count_without_alpha(chain);
  if (chain.channels().model == ColourModel::kRgb || bands == 1) return;
  fail(
      "the image has {} channels that are bands of data, not colours; pass one band, or three as "
      "RGB",
      bands);
}

void add_for_channels(Chain& chain, MakeStage make) {
  if (const int channels = chain.shape().channels; channels > kKernelChannels) {
    add_in_groups(chain, Grouping::of_all(channels), make);
  } else {
    chain.add(make(chain.shape(), 0));
  }
}

void add_for_first_channels(Chain& chain, int count, MakeStage make) {
  add_keeping_the_rest(chain, {0, count, count < 3 ? 1 : 3}, make);
}

void add_for_colour(Chain& chain, MakeStage make) {
  if (chain.channels().model == ColourModel::kRgb) add_keeping_the_rest(chain, {0, 3, 3}, make);
}

void add_for_bands(Chain& chain, MakeStage make) {
  const Grouping bands{chain.channels().model == ColourModel::kRgb ? 3 : 0,
                       count_without_alpha(chain), 1};
  if (bands.begin < bands.end) add_keeping_the_rest(chain, bands, make);
}

void premultiply(Chain& chain, DType dtype) {
  add_alpha_stage(chain, AlphaStage::Action::kPremultiply, dtype);
}

void unpremultiply(Chain& chain, DType dtype) {
  add_alpha_stage(chain, AlphaStage::Action::kUnpremultiply, dtype);
}

}  // namespace pixlane::detail
