#include "stages/lbp/kernels.h"

#include "stages/kernels.h"
#include "stages/lbp/lbp_job.h"

namespace pixlane::detail {

Families lbp_families() { return {&lbp_kernels().lbp, &lbp_kernels().normalise}; }

const LbpKernels& lbp_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const LbpKernels* const all = new LbpKernels{
      {"lbp",
       "stages/lbp/lbp.cl",
       {{"MAKES", {kStoresCodes, kMakesCounts, kMakesVariances}}, {"NEAR", {0, 1}}}},
      {"lbp_normalise", "stages/lbp/normalise.cl", {}},
  };
  return *all;
}

}  // namespace pixlane::detail
