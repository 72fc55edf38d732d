#include "stages/kernels.h"

namespace pixlane::detail {

Families enhance_families() { return {}; }

}  // namespace pixlane::detail
