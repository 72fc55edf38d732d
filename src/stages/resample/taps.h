// Which source pixels each output pixel of a resize draws on, and with what weights, by the rules
// of each library. Everything that differs between the libraries is decided here, on the host.
//
// The weights are worked out in each library's own order of operations. Float kernels then do the
// reference's operations in the reference's order, and no multiply-add is fused. So the host's
// `sin`, `cos`, `exp`, `log` and powers are the only inputs that may vary between C libraries, in
// their last bit.
#pragma once

#include <cstdint>
#include <vector>

#include "pixlane/parameters.h"

namespace pixlane::detail {

/// How weighted pixels become a result. The horizontal pass comes first.
enum class Arithmetic : uint8_t {
  /// 22-bit weights. Each pass is rounded and clamped to uint8.
  kPillow,
  /// The same, with as many bits as keep the weights within int16.
  kTorchvision,
  /// 11-bit weights. Rows are shifted down 4 bits, and each vertical product 16; then 2, rounding.
  kOpencvLinear,
  /// 11-bit weights. Rows are exact, and the result is rounded once.
  kOpencvInteger,
  /// An exact sum, times the reciprocal of the area in float32.
  kOpencvBox,
  /// float32 products, added from the first tap to the last, with nothing fused.
  kFloat,
};

/// The size of a value that the horizontal pass hands to the vertical one.
constexpr int64_t value_bytes_between(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::kPillow || arithmetic == Arithmetic::kTorchvision) return 1;
  return arithmetic == Arithmetic::kOpencvLinear ? 2 : 4;
}

/// One direction of a resize, and the outputs that are wanted of it.
struct Axis {
  int64_t source_length = 0;
  int64_t length = 0;
  int64_t first = 0;
  int64_t count = 0;
};

/// A weight of OpenCV's linear filter, from 0 to 2048, is 16 times this plus a remainder. Both
/// parts fit in signed bytes.
constexpr int32_t high_part_of(int32_t weight) { return weight < 2048 ? weight >> 4 : 127; }

struct Taps {
  /// The source positions that are needed. `first` counts from `source_begin`.
  int64_t source_begin = 0;
  int64_t source_length = 0;
  /// For each output, its run of source positions. Neither end of the run ever moves backwards.
  std::vector<int32_t> first;
  std::vector<int32_t> count;
  int64_t max_count = 0;
  /// The weights, `stride` for each output, in whichever form the arithmetic takes.
  std::vector<int32_t> fixed;
  std::vector<float> real;
  int64_t stride = 0;
  int shift = 0;  ///< The number of fraction bits in `fixed`.

  Taps() = default;
  /// Makes room, with all weights zero.
  Taps(int64_t outputs, int64_t weights_each, Arithmetic arithmetic);
  /// Sets the source range and `max_count`, once the runs hold whole-image positions.
  void finish();
  /// Returns `slots` source positions for each output: those of its run, and then its last again.
  [[nodiscard]] std::vector<int64_t> positions_in(int64_t slots) const;
  /// Makes the runs read a source that holds only those positions, for every output of `axis`.
  void pack(const Axis& axis, int64_t slots);

  [[nodiscard]] int64_t size() const { return std::ssize(first); }
  [[nodiscard]] const int32_t* fixed_of(int64_t i) const { return fixed.data() + i * stride; }
  [[nodiscard]] const float* real_of(int64_t i) const { return real.data() + i * stride; }
};

/// Antialiasing filters, which widen as the image shrinks: Pillow's and torchvision's.
Taps pillow_taps(const Axis& axis, Filter filter, Arithmetic arithmetic, bool antialias);

/// What OpenCV really does for a filter, which depends on both directions at once.
struct OpencvMethod {
  enum class Weights : uint8_t { kLinear, kGrowingArea, kCubic, kLanczos, kArea, kBox };
  Weights weights;
  Arithmetic arithmetic;

  static OpencvMethod choose(const Shape& input, int64_t height, int64_t width, Filter filter);
};

/// For `kOpencvLinear` downwards, an output at the edge has one row but keeps both its weights,
/// because their products are truncated separately.
Taps opencv_taps(const Axis& axis, const OpencvMethod& method, bool vertical);

/// The source position that each wanted output of a nearest-neighbour resize copies.
std::vector<int64_t> nearest_positions(const Axis& axis, Compat compat);

/// Source pixels per output pixel, rounded as OpenCV rounds it.
inline double opencv_scale(int64_t source_length, int64_t length) {
  return 1 / (static_cast<double>(length) / static_cast<double>(source_length));
}

}  // namespace pixlane::detail
