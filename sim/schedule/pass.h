// A pass goes from one image in DRAM to another, a tile at a time.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "core/views.h"
#include "modules/array.h"

namespace pixlane::sim {

using detail::Rect;

inline Rect box_around(const Rect& a, const Rect& b) {
  const int64_t top = std::min(a.top, b.top);
  const int64_t left = std::min(a.left, b.left);
  return {top, left, std::max(a.bottom(), b.bottom()) - top, std::max(a.right(), b.right()) - left};
}

struct Tile {
  Rect source;  ///< What it needs of the input, with its halo.
  Rect result;
  int64_t scratch_bytes = 0;  ///< For what its stages pass to each other.
  Cycle cycles = 0;
};

class Pass {
 public:
  /// The input's channels are interleaved.
  Pass(std::string name, const Shape& input, const Shape& output)
      : name(std::move(name)), input(input), output(output) {}
  virtual ~Pass() = default;
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  /// The tile that makes this part of the output.
  [[nodiscard]] virtual Tile tile(const Rect& result) const = 0;
  /// For a vector unit. All three are in a core's memory.
  virtual void compute(const Tile& /*tile*/, const ImageView& /*in*/, std::byte* /*scratch*/,
                       const MutableImageView& /*out*/) {}
  /// Comes after the last `compute`.
  virtual void finish() {}

  std::string name;
  Shape input;
  Shape output;
  bool stores = true;  ///< If not, it only looks, and the next pass has the same input.
  std::array<int64_t, 2> grain{1, 1};  ///< A tile's sides are multiples of these.
  const Mapping* mapping = nullptr;    ///< For an array.
};

/// The passes, with the first one's input, and what the last one's output must be.
struct Work {
  std::vector<std::unique_ptr<Pass>> passes;
  Image input;
  Image expected;  ///< Empty if Pixlane has no such operator.
};

}  // namespace pixlane::sim
