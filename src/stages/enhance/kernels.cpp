#include "stages/enhance/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {
namespace {

/// In the order of `EnhanceKernel`. Each learns its types from its job, and so has one variant.
const std::vector<KernelFamily>& families() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const all =
      new std::vector<KernelFamily>{{"set_counts", "stages/enhance/set_counts.cl", {}},
                                    {"count_levels", "stages/enhance/count_levels.cl", {}},
                                    {"equalize_table", "stages/enhance/equalize_table.cl", {}},
                                    {"stretch_table", "stages/enhance/stretch_table.cl", {}},
                                    {"equalize", "stages/enhance/equalize.cl", {}},
                                    {"clahe_tables", "stages/enhance/clahe_tables.cl", {}},
                                    {"clahe", "stages/enhance/clahe.cl", {}},
                                    {"moments", "stages/enhance/moments.cl", {}},
                                    {"local_bounds", "stages/enhance/local_bounds.cl", {}},
                                    {"column_sums", "stages/enhance/column_sums.cl", {}},
                                    {"local_enhance", "stages/enhance/local_enhance.cl", {}},
                                    {"relight", "stages/enhance/relight.cl", {}},
                                    {"pillow_table", "stages/enhance/pillow_table.cl", {}},
                                    {"map_levels", "stages/enhance/map_levels.cl", {}}};
  return *all;
}

}  // namespace

Families enhance_families() {
  Families all;
  for (const KernelFamily& family : families()) all.push_back(&family);
  return all;
}

Variant variant_of(EnhanceKernel kernel) {
  return families()[static_cast<size_t>(kernel)].variant({});
}

}  // namespace pixlane::detail
