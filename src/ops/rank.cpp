#include "pixlane/ops/rank.h"

#include "ops/chain.h"
#include "ops/checks.h"

namespace pixlane {

using namespace detail;

void Median::check() const { check_size(size); }

void Median::lower(Chain& /*chain*/) const { fail("it has no stage yet"); }

}  // namespace pixlane
