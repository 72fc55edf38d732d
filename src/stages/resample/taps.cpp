#include "stages/resample/taps.h"

#include <algorithm>

namespace pixlane::detail {

Taps::Taps(int64_t outputs, int64_t weights_each, Arithmetic arithmetic)
    : first(static_cast<size_t>(outputs)),
      count(static_cast<size_t>(outputs)),
      stride(weights_each) {
  if (arithmetic == Arithmetic::kFloat) {
    real.resize(static_cast<size_t>(outputs * stride));
  } else {
    fixed.resize(static_cast<size_t>(outputs * stride));
  }
}

void Taps::finish() {
  const int32_t begin = first.front();
  source_begin = begin;
  source_length = first.back() + count.back() - begin;
  max_count = std::ranges::max(count);
  for (int32_t& position : first) position -= begin;
}

std::vector<int64_t> Taps::positions_in(int64_t slots) const {
  std::vector<int64_t> positions;
  positions.reserve(static_cast<size_t>(size() * slots));
  for (int64_t i = 0; i < size(); ++i) {
    for (int64_t k = 0; k < slots; ++k) {
      positions.push_back(source_begin + first[i] + std::min<int64_t>(k, count[i] - 1));
    }
  }
  return positions;
}

void Taps::pack(const Axis& axis, int64_t slots) {
  for (int64_t i = 0; i < size(); ++i) first[i] = static_cast<int32_t>((axis.first + i) * slots);
  finish();
}

std::vector<int64_t> nearest_positions(const Axis& axis, Compat compat) {
  std::vector<int64_t> positions;
  positions.reserve(static_cast<size_t>(axis.count));
  const auto add = [&](double position) {
    positions.push_back(std::min(static_cast<int64_t>(position), axis.source_length - 1));
  };
  const int64_t end = axis.first + axis.count;
  if (compat == Compat::kOpencv) {
    const double scale = opencv_scale(axis.source_length, axis.length);
    for (int64_t i = axis.first; i < end; ++i) add(static_cast<double>(i) * scale);
  } else if (compat == Compat::kTorchvisionTensor) {
    const float scale = static_cast<float>(axis.source_length) / static_cast<float>(axis.length);
    for (int64_t i = axis.first; i < end; ++i) add(static_cast<float>(i) * scale);
  } else {
    // Pillow accumulates the position, and for some sizes its rounding picks the pixel.
    const double scale = static_cast<double>(axis.source_length) / static_cast<double>(axis.length);
    double position = 0.5 * scale;
    for (int64_t i = 0; i < end; ++i) {
      if (i >= axis.first) add(position);
      position += scale;
    }
  }
  return positions;
}

}  // namespace pixlane::detail
