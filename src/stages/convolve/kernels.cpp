#include "stages/kernels.h"

namespace pixlane::detail {

Families convolve_families() { return {}; }

}  // namespace pixlane::detail
