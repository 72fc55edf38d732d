#include "stages/copy/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families copy_families() {
  const CopyKernels& k = copy_kernels();
  return {&k.copy_rows, &k.copy_tiles, &k.transpose, &k.gather, &k.paste, &k.patches};
}

const CopyKernels& copy_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new CopyKernels{
      {"copy_rows", "stages/copy/copy_rows.cl", {{"MIRROR_BYTES", {0, 1, 2, 3, 4, 6, 8, 12, 16}}}},
      {"copy_tiles", "stages/copy/copy_tiles.cl", {each_value_size()}},
      {"transpose", "stages/copy/transpose.cl", {{"PIXEL_BYTES", {1, 2, 3, 4}}}},
      {"gather", "stages/copy/gather.cl", {each_value_size(), each_channel_count()}},
      {"paste", "stages/copy/paste.cl", {}},
      {"cut_patches", "stages/copy/patches.cl", {}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
