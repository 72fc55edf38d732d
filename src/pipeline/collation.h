// The shapes of the arrays that `Outputs` joins a batch's results into, and each result's place.
#pragma once

#include <span>
#include <vector>

#include "core/function_ref.h"
#include "pipeline/prepare.h"
#include "pixlane/ops/serving.h"
#include "pixlane/outputs.h"

namespace pixlane::detail {

/// What a sample's header says of its results.
struct SampleShapes {
  std::string name;
  Size original;
  Size grid;
  std::vector<Shape> results;  ///< One for each tile, or else one.
  Matrix transform = kIdentity;
  int64_t canvas_bytes = 0;  ///< What is held while the tiles are made.

  static SampleShapes of(PreparedSample& sample, std::string name);
};

/// Sets each value of a view, which is packed, to a number.
using FillValues = FunctionRef<void(const MutableImageView&, int64_t)>;

/// The arrays are rows of slots of one shape. A slot holds an image, a tile or a patch.
class Collation {
 public:
  /// `groups` is as in `BatchOptions`. Throws if the results cannot be joined, or are too large.
  /// The steps must outlive the object.
  Collation(std::span<const Step> steps, std::vector<SampleShapes> samples,
            std::span<const size_t> groups);

  /// Throws if one sample's results would not fit, whatever the others are.
  static void check_alone(std::span<const Step> steps, const SampleShapes& sample);

  /// They have no storage yet. The pixels are first, and then any mask.
  [[nodiscard]] std::vector<Tensor> tensors() const;
  /// Whether a tensor belongs on the pipeline's device. Models read the others on the host.
  [[nodiscard]] bool is_large(const Tensor& tensor) const {
    return tensor.name == op_.pixels || tensor.name == op_.mask;
  }
  [[nodiscard]] MutableImageView place(Tensor& pixels, size_t sample, size_t result) const;
  /// Writes all that the samples' steps do not: the padding, the mask and the small tensors.
  void complete(std::span<Tensor> tensors, FillValues fill) const;

 private:
  [[nodiscard]] int64_t slots_of(const SampleShapes& sample) const;
  void find_slot_shape();
  void find_rows(std::span<const size_t> groups);
  void check_limit() const;
  [[nodiscard]] std::vector<int64_t> slot_axes() const;
  [[nodiscard]] Shape mask_slot() const;
  /// The tensors that have a few numbers for each sample, with those numbers.
  [[nodiscard]] std::vector<std::pair<Tensor, std::vector<int64_t>>> facts() const;
  [[nodiscard]] std::vector<int64_t> positions() const;
  void pad(Tensor& tensor, const Shape& slot, FillValues fill) const;

  const Outputs& op_;
  const Patches* patches_;
  bool has_tiles_;
  std::vector<SampleShapes> samples_;
  Shape slot_;
  std::vector<int64_t> leading_;     // The axes before a slot's own.
  std::vector<int64_t> first_slot_;  // For each sample. The number of slots follows the last.
};

}  // namespace pixlane::detail
