#include "ops/training/operations.h"

#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "pixlane/operators.h"

namespace pixlane::detail {

void check_suits_policy(const PerChannel& fill, Chain& chain) {
  check_bytes("the policy", chain.shape());
  check_gray_or_colour(chain);
  fill_bytes("fill", fill, chain);
}

void lower_enhancement(Augmentation name, double factor, Chain& chain) {
  switch (name) {
    case Augmentation::kColor: AdjustSaturation{factor}.lower(chain); break;
    case Augmentation::kContrast: AdjustContrast{factor}.lower(chain); break;
    case Augmentation::kBrightness: AdjustBrightness{factor}.lower(chain); break;
    default: AdjustSharpness{factor}.lower(chain);
  }
}

}  // namespace pixlane::detail
