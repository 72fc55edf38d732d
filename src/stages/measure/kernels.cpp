#include "stages/kernels.h"

namespace pixlane::detail {

Families measure_families() { return {}; }

}  // namespace pixlane::detail
