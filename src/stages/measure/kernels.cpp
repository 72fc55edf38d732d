#include "stages/measure/kernels.h"

#include "stages/kernels.h"
#include "stages/measure/measure_job.h"

namespace pixlane::detail {

Families measure_families() {
  const MeasureKernels& k = measure_kernels();
  return {&k.patches,         &k.scores,      &k.integral_down,
          &k.integral_across, &k.scan_blocks, &k.scan_totals};
}

const MeasureKernels& measure_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const MeasureKernels* const all = [] {
    const KernelFamily::Macro sums{"SUM", {kSumInt32, kSumInt64, kSumFloat32}};
    return new MeasureKernels{
        {"patches", "stages/measure/patches.cl", {{"BYTES", {0, 1}}, {"ROBUST", {0, 1}}}},
        {"scores", "stages/measure/scores.cl", {}},
        {"integral_down", "stages/measure/integral_down.cl", {}},
        {"integral_across", "stages/measure/integral_across.cl", {}},
        {"scan_blocks", "stages/measure/scan_blocks.cl", {sums}},
        {"scan_totals", "stages/measure/scan_totals.cl", {sums}},
    };
  }();
  return *all;
}

}  // namespace pixlane::detail
