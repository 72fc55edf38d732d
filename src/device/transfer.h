// Moving plain bytes between the host and devices, in any direction.
#pragma once

#include "device/memory.h"

namespace pixlane::detail {

/// Copies `bytes` from the start of one view to the start of the other. Only the views' `data` and
/// `memory` are used. They must not overlap. Host memory is not touched after the call.
void copy_bytes(const ImageView& from, const MutableImageView& to, int64_t bytes, int threads = 0);

/// Sets `bytes` bytes to zero.
void clear_bytes(const MutableImageView& at, int64_t bytes);

}  // namespace pixlane::detail
