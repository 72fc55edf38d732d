// What an image's channels mean to an operator, and adding stages for any number of them.
#pragma once

#include <memory>
#include <optional>

#include "core/function_ref.h"
#include "ops/chain.h"

namespace pixlane::detail {

/// What the channels of an image in memory are taken for. Three, or four, start with RGB. The last
/// is alpha if the view says so, or says nothing and is uint8 with four channels.
Channels channels_in_memory(const ImageView& image);

/// Applies an operator's `alpha`, which overrides what was known of the last channel.
void declare_alpha(Chain& chain, std::optional<bool> alpha);

/// How many channels are not alpha.
int count_without_alpha(Chain& chain);

/// Throws if the values are inks or Lab, and not amounts of light.
void check_light(Chain& chain);
/// Throws unless the image has one gray or one colour for each pixel. RGB may have further bands.
void check_gray_or_colour(Chain& chain);

/// Makes the stage for some neighbouring channels, from their shape and the first one's number.
using MakeStage = FunctionRef<std::unique_ptr<Stage>(const Shape& shape, int first)>;

/// For `MakeStage`, where every channel is treated alike. It borrows the arguments.
template <class Kind, class... Args>
auto stage_of(const Args&... args) {
  return [&args...](const Shape& shape, int /*first*/) {
    return std::make_unique<Kind>(shape, args...);
  };
}

/// Adds a stage whose kernels take 1 to 4 channels, and treat each on its own.
void add_for_channels(Chain& chain, MakeStage make);

// The kernels of the next three take gray or RGB, and keep a second or a fourth channel.

/// Adds a stage that treats each of three channels on its own, for the first `count` channels.
void add_for_first_channels(Chain& chain, int count, MakeStage make);
/// Adds a stage for the red, green and blue of an image, if it has them.
void add_for_colour(Chain& chain, MakeStage make);
/// Adds a stage for each channel that is neither a colour nor alpha, as a gray image of its own.
void add_for_bands(Chain& chain, MakeStage make);

/// The type in which resizes and warps blend premultiplied values. Bytes stay so, as in Pillow.
constexpr DType premultiplied_type(DType dtype) {
  return dtype == DType::kUint8 ? dtype : DType::kFloat32;
}
/// Multiplies the other channels by alpha. The result is of type `dtype`: float32, or uint8 for
/// uint8.
void premultiply(Chain& chain, DType dtype);
/// Undoes that. `dtype` is the type that the image had before.
void unpremultiply(Chain& chain, DType dtype);

}  // namespace pixlane::detail
