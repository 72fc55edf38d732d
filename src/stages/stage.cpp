#include "stages/stage.h"

#include "stages/store.h"

namespace pixlane::detail {

Store Stage::store() const { return Store::unchanged(output().dtype); }

}  // namespace pixlane::detail
