#include "core/isa.h"

#include <hwy/detect_targets.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "core/fail.h"
#include "core/once.h"
#include "core/text.h"
#include "pixlane/runtime.h"

namespace pixlane {
namespace detail {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"reference", "portable", "neon", "sse4", "avx2", "avx512", "avx512vbmi"});

Isa capped_isa() {
  const std::string name = lower_case(environment_variable("PIXLANE_CPU"));
  std::vector<Isa> isas = available_isas();
  if (!name.empty()) {
    const auto* const found = std::ranges::find(kNames, name == "scalar" ? "reference" : name);
    if (found == kNames.end()) fail("PIXLANE_CPU is {}; {}", quote(name), suggest(name, kNames));
    std::erase_if(isas, [&](Isa isa) { return isa > static_cast<Isa>(found - kNames.begin()); });
  }
  return isas.back();
}

std::atomic<Isa>& chosen_isa() {
  return made_once([] { return std::atomic<Isa>(capped_isa()); });
}

}  // namespace

std::string_view name_of(Isa isa) { return kNames[static_cast<size_t>(isa)]; }

// Highway's own detection lives in libhwy, which version 1.0.3 takes 6 ms to load, and whose cap is
// shared with every other library in the process.
std::vector<Isa> available_isas() {
  std::vector<Isa> isas{Isa::kReference};
  const auto add = [&](Isa isa, int64_t target, bool runs_here) {
    if ((HWY_TARGETS & target) != 0 && runs_here) isas.push_back(isa);
  };
  add(Isa::kPortable, HWY_EMU128, true);
#if HWY_ARCH_X86
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd");
  add(Isa::kSse4, HWY_SSE4, sse4);
  add(Isa::kAvx2, HWY_AVX2, avx2);
  add(Isa::kAvx512, HWY_AVX3, avx512);
  add(Isa::kAvx512Vbmi, HWY_AVX3,
      avx512 && __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni"));
#elif HWY_ARCH_ARM_A64
  add(Isa::kNeon, HWY_STATIC_TARGET, HWY_STATIC_TARGET != HWY_EMU128);
#endif
  return isas;
}

Isa active_isa() { return chosen_isa().load(std::memory_order_relaxed); }

void set_isa(Isa isa) { chosen_isa() = isa; }

}  // namespace detail

std::string_view instruction_set() { return detail::name_of(detail::active_isa()); }

std::string_view version() { return PIXLANE_VERSION; }

}  // namespace pixlane
