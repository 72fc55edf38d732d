// How tests steer the fake driver. They find these with dlsym or ctypes.
#pragma once

#include <cstdint>

extern "C" {

/// Makes a call fail with `status`, after `calls` more have succeeded. If `lost`, so does every
/// later one, and the work that was queued never runs. A `status` of 0 mends the devices.
void fake_cuda_fail(int64_t calls, int status, bool lost);

/// From now on, only this much more device memory can be allocated than is freed.
void fake_cuda_leave_memory(int64_t bytes);

/// "launches", "allocations", "events" (that exist), "failures" (injected so far), or "overlaps":
/// the uploads that were queued while earlier kernels had not yet run.
int64_t fake_cuda_count(const char* what);
}
