#include "stages/kernels.h"

namespace pixlane::detail {

Families rank_families() { return {}; }

}  // namespace pixlane::detail
