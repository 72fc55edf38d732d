#include "stages/rank/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families rank_families() {
  const RankKernels& k = rank_kernels();
  return {&k.median_small, &k.median_sort, &k.median_walk};
}

const RankKernels& rank_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new RankKernels{
      {"median_small", "stages/rank/small.cl", {{"SIDE", {3, 5, 7}}, {"PACKED", {0, 1}}}},
      {"median_sort", "stages/rank/sort.cl", {}},
      {"median_walk", "stages/rank/walk.cl", {}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
