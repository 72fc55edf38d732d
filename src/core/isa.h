// Which instruction set the kernels use.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pixlane::detail {

/// From least to most capable. `kReference` is the tests' oracle: plain scalar code, on whole
/// images, with nothing fused. `kAvx512Vbmi` adds the byte permutes of VBMI and the dot products of
/// VNNI. It runs the kernels of `kAvx512`, except for the few that ask for it.
enum class Isa : uint8_t { kReference, kPortable, kNeon, kSse4, kAvx2, kAvx512, kAvx512Vbmi };

std::string_view name_of(Isa isa);

/// Those that this build has and this processor runs, in order.
std::vector<Isa> available_isas();

/// The best available one that `PIXLANE_CPU` allows, unless `set_isa` has chosen another.
Isa active_isa();

/// For tests. `isa` must be available, and no kernel may be running.
void set_isa(Isa isa);

}  // namespace pixlane::detail
