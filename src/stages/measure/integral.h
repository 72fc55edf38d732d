// Integral images. Each column is summed downwards, and then each row of those sums from the left.
#pragma once

#include "stages/stage.h"

namespace pixlane::detail {

/// Both views are packed.
struct IntegralRows {
  ImageView in;
  const MutableImageView* out;  ///< One pixel wider, or null.
  DType sum;
  std::byte* columns;  ///< A sum for each value of a row.
  bool streams;        ///< Store past the caches.
};

/// Adds each row of `in` to `columns`. That row of `out` then gets the running sums of those.
void integrate_rows(const IntegralRows& rows);

/// The operator has checked that no integer can wrap.
class IntegralStage final : public Stage {
 public:
  IntegralStage(const Shape& image, DType sum)
      : Stage(image, {image.height + 1, image.width + 1, image.channels, sum, image.layout}) {}

  /// Each thread starts by summing the columns above its band, which is a small part of the work.
  [[nodiscard]] Needs needs() const override {
    return {.access = Access::kRandom, .scratch_bytes = output().row_bytes()};
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& /*wanted*/) override { return Cut::of(input()); }
};

}  // namespace pixlane::detail
