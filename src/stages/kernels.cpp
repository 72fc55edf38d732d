#include "stages/kernels.h"

namespace pixlane::detail {

std::vector<Variant> variants_of(const Families& families) {
  std::vector<Variant> all;
  for (const KernelFamily* family : families) {
    for (const Variant& variant : family->variants()) all.push_back(variant);
  }
  return all;
}

std::vector<Variant> all_variants() {
  Families all;
  for (const Families& folder :
       {copy_families(), jpeg_families(), warp_families(), adjust_families(), point_families(),
        resample_families(), convolve_families(), rank_families(), enhance_families(),
        measure_families(), lbp_families(), halftone_families(), path_families(),
        threshold_families(), morphology_families(), smooth_families(), mix_families()}) {
    all.insert(all.end(), folder.begin(), folder.end());
  }
  return variants_of(all);
}

}  // namespace pixlane::detail
