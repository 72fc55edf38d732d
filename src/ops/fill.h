// What operators put where a result has none of the image.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "core/random.h"
#include "core/views.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {

/// The parameter `name` as a pixel of this shape. Throws unless it fits the channels and the type.
Pixel pixel_of(std::string_view name, const PerChannel& fill, const Shape& shape);

/// A function that fills values of this type with standard normal draws. For an integer type they
/// are truncated and wrap, as in torchvision.
std::function<void(std::span<std::byte>)> normal_noise(DType dtype, const Random& random);

}  // namespace pixlane::detail
