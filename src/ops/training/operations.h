// The operations that torchvision's and timm's policies choose among, on bytes as Pillow does them.
#pragma once

#include "ops/chain.h"
#include "pixlane/ops/policies.h"

namespace pixlane::detail {

/// Throws unless every operation suits the image, so that all samples fail rather than some.
void check_suits_policy(const PerChannel& fill, Chain& chain);

/// `name` is colour, contrast, brightness or sharpness.
void lower_enhancement(Augmentation name, double factor, Chain& chain);

}  // namespace pixlane::detail
