// Stages whose output pixel depends on the input pixel at the same place alone.
#pragma once

#include <array>

#include "pixlane/parameters.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// Crops, flips and transposes commute with a point stage, so it passes them on to its input.
class PointStage : public Stage {
 public:
  using Stage::Stage;

  [[nodiscard]] Cut absorbable(const Cut& wanted) const final { return wanted; }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& /*workspace*/) const final {
    map(in.rows(top, out.shape.height), out);
  }

 private:
  Cut plan(const Cut& wanted) final { return wanted; }
  virtual void map(const ImageView& in, const MutableImageView& out) const = 0;
};

/// Copies, repeats or drops channels, and reduces uint16 to its high byte.
class ChannelStage final : public PointStage {
 public:
  static constexpr int kOpaque = -1;
  /// For each output channel, an input channel or `kOpaque`, which is the greatest value.
  using Sources = std::array<int, kKernelChannels>;

  /// `output` is of the input's type, or uint8 if that is uint16. Floats cannot be `kOpaque`.
  ChannelStage(const Shape& input, const Shape& output, const Sources& sources)
      : PointStage(input, output), sources_(sources) {}
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  Sources sources_;
};

/// RGB or RGBA to gray.
class GrayStage final : public PointStage {
 public:
  struct Weights {
    /// Integers: (fixed . rgb + 2^15) >> 16. They sum to 2^16, so uint16 fits uint32.
    std::array<uint32_t, 3> fixed;
    /// Floats, and integers if `in_float`: (r R + g G) + b B, truncated for integers.
    std::array<float, 3> real;
    bool in_float;
  };

  GrayStage(const Shape& input, Compat compat);
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  Weights weights_;
};

/// Arithmetic between the last channel and the others.
class AlphaStage final : public PointStage {
 public:
  enum class Action : uint8_t {
    /// From uint8 to uint8: p a / 255, rounded. To float32: p a.
    kPremultiply,
    /// From uint8: min(255 p / a, 255), truncated, or p where a is 0. From float32: p / a, or 0
    /// where a is not positive.
    kUnpremultiply,
    /// uint8 CMYK to RGB: (255 - p) (255 - K) / 255, rounded.
    kInkToRgb,
  };

  /// `dtype` is the output's type. The input has two or four channels.
  AlphaStage(const Shape& input, Action action, DType dtype = DType::kUint8);
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  Action action_;
};

/// (scaled - mean) / std in float32, rounded to the output's type, in either layout.
class TensorStage final : public PointStage {
 public:
  struct Formula {
    /// scaled is p / factor if `divide`, else p * factor.
    float factor = 1;
    bool divide = false;
    std::array<float, kKernelChannels> mean{};
    std::array<float, kKernelChannels> std{};

    [[nodiscard]] bool same_bits(const Formula& other) const;
  };

  TensorStage(const Shape& input, const Shape& output, const Formula& formula)
      : PointStage(input, output), formula_(formula) {}

  [[nodiscard]] bool accepts(const ImageView& in, const ImageView& out) const override {
    return is_planar(out) ? is_planar(in) || is_packed(in) : is_packed(in) && is_packed(out);
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;
  [[nodiscard]] Needs needs() const override { return {.is_store = true}; }
  [[nodiscard]] Store store() const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  Formula formula_;
};

}  // namespace pixlane::detail
