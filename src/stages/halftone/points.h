// The point stages before and after a halftone's method.
#pragma once

#include "device/launches.h"
#include "stages/point/point.h"

namespace pixlane::detail {

/// Composites an image on paper, as full-range uint8 or uint16. What is left in its alpha channel,
/// if it has one, is to be dropped.
class OnPaperStage final : public PointStage {
 public:
  /// The paper's colour for each of four neighbouring values, as output levels and from 0 to 1.
  struct Paper {
    alignas(16) std::array<int32_t, 4> levels;
    alignas(16) std::array<float, 4> units;
  };

  /// `white` is the input's value for it. The paper's `colour` is from 0 to 255. It must be a gray,
  /// unless the image is RGBA.
  OnPaperStage(const Shape& input, double white, DType dtype, const PerChannel& colour);
  /// The output's level for an opaque pixel of this value, which may be out of range.
  [[nodiscard]] double level_for(double value) const;
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  float scale_;
  Paper paper_{};
};

/// Replaces each value of one channel by a pixel of up to three bytes: the low ones of an entry.
/// No value may be past the table's end, and a uint16 makes one channel.
class LookUpStage final : public PointStage {
 public:
  LookUpStage(const Shape& input, DType dtype, int channels, Table table);
  [[nodiscard]] Needs needs() const override { return {.held_bytes = 4 * std::ssize(*table_)}; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  Table table_;
};

/// From RGB bytes to the nearest colours that a palette can mix, each a word in two uint16.
class GamutStage final : public PointStage {
 public:
  /// `table` is as `colour_to_diffuse` takes it.
  GamutStage(const Shape& input, Table table);
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  Table table_;
  int pure_count_;
};

}  // namespace pixlane::detail
