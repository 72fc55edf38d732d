// The named arrays that a pipeline gives a model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pixlane/image.h"

namespace pixlane {

/// A contiguous array.
struct Tensor {
  std::string name;
  DType dtype = DType::kFloat32;
  std::vector<int64_t> shape{};
  /// It owns the values, which start at `storage.data()`, and says which device they are on.
  Image storage{};

  [[nodiscard]] int64_t bytes() const {
    int64_t total = size_of(dtype);
    for (const int64_t length : shape) total *= length;
    return total;
  }
};

}  // namespace pixlane
