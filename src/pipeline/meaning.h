// Keeping what a file's values mean through the steps, and into an image file.
#pragma once

#include "codecs/codec.h"
#include "ops/chain.h"
#include "ops/effect.h"

namespace pixlane::detail {

/// Lowers a step of a file's chain. It blends no no-data value into the data, and no index into
/// another. `format` is that of the image file that the result is for, or null.
void lower_with_meaning(const Step& step, Chain& chain, const Codec* format);

/// Whether the image's channels are gray or RGB, with alpha or without, and no more.
bool has_usual_channels(const Channels& channels, int count);

/// Comes after the steps, which had this `effect`. It leaves the metadata that is to be written.
void settle_metadata(Chain& chain, const Codec& format, const Effect& effect, KeptMetadata kept);

}  // namespace pixlane::detail
