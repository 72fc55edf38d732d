#include "stages/kernels.h"

#include <array>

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
       {geometry_and_colour_families(), convolve_families(), rank_families(), enhance_families(),
        measure_families(), lbp_families(), halftone_families(), path_families()}) {
    all.insert(all.end(), folder.begin(), folder.end());
  }
  return variants_of(all);
}

Families geometry_and_colour_families() {
  const Kernels& k = kernels();
  const std::array families{&k.copy_rows,
                            &k.copy_tiles,
                            &k.transpose,
                            &k.gather,
                            &k.paste,
                            &k.warp_bytes,
                            &k.warp_values,
                            &k.adjust_bytes,
                            &k.adjust_values,
                            &k.mean,
                            &k.gray,
                            &k.alpha,
                            &k.tensor,
                            &k.resample_across,
                            &k.resample_across_directly,
                            &k.resample_down};
  static_assert(families.size() * sizeof(KernelFamily) == sizeof(Kernels), "list every family");
  return {families.begin(), families.end()};
}

const Kernels& kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const Kernels* const all = [] {
    const KernelFamily::Macro values{"VALUE_BYTES", {1, 2, 4}};
    const KernelFamily::Macro channels{"CHANNELS", {1, 2, 3, 4}};
    return new Kernels{
        {"copy_rows",
         "stages/warp/copy_rows.cl",
         {{"MIRROR_BYTES", {0, 1, 2, 3, 4, 6, 8, 12, 16}}}},
        {"copy_tiles", "stages/warp/copy_tiles.cl", {values}},
        {"transpose", "stages/warp/transpose.cl", {{"PIXEL_BYTES", {1, 2, 3, 4}}}},
        {"gather", "stages/warp/gather.cl", {values, channels}},
        {"paste", "stages/warp/paste.cl", {}},
        {"warp_bytes", "stages/warp/warp_bytes.cl", {{"BILINEAR", {0, 1}}, channels}},
        {"warp_values", "stages/warp/warp_values.cl", {values}},
        {"adjust_bytes", "stages/adjust/bytes.cl", {{"SURVEY", {0, 1}}, channels}},
        {"adjust_values", "stages/adjust/values.cl", {{"SURVEY", {0, 1}}}},
        {"mean", "stages/adjust/mean.cl", {}},
        {"gray", "stages/point/gray.cl", {values, {"CHANNELS", {3, 4}}}},
        {"alpha", "stages/point/alpha.cl", {values, {"CHANNELS", {2, 4}}}},
        {"tensor", "stages/point/tensor.cl", {values, channels}},
        {"resample_across", "stages/resample/across.cl", {channels}},
        {"resample_across_directly", "stages/resample/across_directly.cl", {values}},
        {"resample_down", "stages/resample/down.cl", {{"BETWEEN", {0, 1, 2}}, channels}},
    };
  }();
  return *all;
}

}  // namespace pixlane::detail
