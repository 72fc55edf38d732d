// Settings of the whole process.
#pragma once

#include <string_view>

namespace pixlane {

/// Sets the default number of threads, from 1 to 1024. 0 restores the automatic choice:
/// `PIXLANE_THREADS` if set, else the processors that affinity and the cgroup quota allow.
/// In a forked child the count starts as automatic again, and that means one thread.
void set_threads(int threads);
/// The default number of threads.
int get_threads();

/// The instruction set in use, such as "avx2": the best one here, capped by `PIXLANE_CPU`.
std::string_view instruction_set();

std::string_view version();

}  // namespace pixlane
