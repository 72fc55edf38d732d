// Covering a rectangle of an image.
#pragma once

#include <functional>
#include <vector>

#include "stages/stage.h"

namespace pixlane::detail {

/// It takes tensors too, of any type and layout, and any number of channels.
class EraseStage final : public Stage {
 public:
  /// Fills the packed pixels that it is given.
  using Painter = std::function<void(std::span<std::byte>)>;

  /// `fill` has the bytes of one pixel.
  EraseStage(const Shape& shape, const Rect& rect, std::vector<std::byte> fill);
  /// `paint` is called at most once, when the stage is planned.
  EraseStage(const Shape& shape, const Rect& rect, Painter paint);

  [[nodiscard]] bool accepts(const ImageView& /*in*/, const ImageView& /*out*/) const override {
    return true;
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override {
    return {.held_bytes = rect_.height * strides_.row_bytes};
  }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& wanted) override;
  /// What of `rect_` is within `part` of the output. It may have no rows or no columns.
  [[nodiscard]] Rect within(const Rect& part) const;
  /// What covers that.
  [[nodiscard]] ImageView cover_of(const Rect& part) const;

  Rect rect_;  // After narrowing, it may reach outside the output.
  Painter paint_;
  std::vector<std::byte> cover_;
  Strides strides_;  // Of `cover_`. They are 0 where it repeats.
};

}  // namespace pixlane::detail
