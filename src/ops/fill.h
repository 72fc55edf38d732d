// What operators put where a result has none of the image.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/random.h"
#include "core/views.h"
#include "ops/chain.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {

/// The parameter `name` as the bytes of a pixel of the chain's image. Throws unless it fits the
/// channels, the type and the white.
std::vector<std::byte> fill_bytes(std::string_view name, const PerChannel& fill, Chain& chain);

/// The part of those bytes for a group of channels, of this shape, from channel `first`.
Pixel pixel_of(std::span<const std::byte> fill, const Shape& group, int first);

/// A function that fills values of this type with standard normal draws. For an integer type they
/// are truncated and wrap, as in torchvision.
std::function<void(std::span<std::byte>)> normal_noise(DType dtype, const Random& random);

}  // namespace pixlane::detail
