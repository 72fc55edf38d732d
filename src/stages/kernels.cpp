#include "stages/kernels.h"

#include <array>

namespace pixlane::detail {

std::vector<Variant> Kernels::all_variants() const {
  const std::array families{
      &copy_rows,    &copy_tiles,  &transpose,    &gather,          &paste,
      &warp_bytes,   &warp_values, &adjust_bytes, &adjust_values,   &mean,
      &gray,         &alpha,       &tensor,       &resample_across, &resample_across_directly,
      &resample_down};
  static_assert(families.size() * sizeof(KernelFamily) == sizeof(Kernels), "list every family");
  std::vector<Variant> all;
  for (const KernelFamily* family : families) {
    for (const Variant& variant : family->variants()) all.push_back(variant);
  }
  return all;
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
