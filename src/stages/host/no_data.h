// The stages before and after a step that must not blend a file's no-data value into its data.
//
// The first gives each channel a weight, which is 1 for data and 0 for no data, and makes the
// missing values 0. The step then filters values and weights alike. The second divides one by the
// other, so each result is the weighted mean of the data under the filter.
#pragma once

#include <array>
#include <optional>

#include "stages/host/host.h"

namespace pixlane::detail {

/// Makes float32 with twice the channels: the values, and then their weights.
class WeighDataStage final : public HostStage {
 public:
  WeighDataStage(const Shape& input, double no_data);

 private:
  void map_row(const std::byte* in, int64_t width, std::byte* out) const override;
  float no_data_;
};

/// Makes `output` from values and weights. Where under half the weight is left, there is no data.
class UnweighDataStage final : public HostStage {
 public:
  /// If there is a `range`, values are rounded to the integers in it.
  UnweighDataStage(const Shape& input, const Shape& output, double no_data,
                   std::optional<std::array<double, 2>> range)
      : HostStage(input, output), no_data_(static_cast<float>(no_data)), range_(range) {}

 private:
  void map_row(const std::byte* in, int64_t width, std::byte* out) const override;
  float no_data_;
  std::optional<std::array<double, 2>> range_;
};

}  // namespace pixlane::detail
