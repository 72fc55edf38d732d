// The part of a device's self-check that is for functions which are not steps.
#pragma once

#include "core/random.h"
#include "pipeline/self_check/steps.h"
#include "pixlane/image.h"

namespace pixlane::detail {

CheckResult check_vector_scans(const Device& device);
CheckResult check_halftone_quality(const Device& device);
CheckResult check_jpeg_decoding(Device& device);
CheckResult check_paths(const Device& device);

// What the check of steps uses too.

int64_t any_side(Random& random);
Image any_image(const Shape& shape, Random& random);
bool same_bytes(const Image& on_device, const Image& expected);

}  // namespace pixlane::detail
