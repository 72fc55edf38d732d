// Passing an image through planes that stay in the first cache, for the CPU kernels.
#pragma once

#include <algorithm>
#include <array>

#include "stages/copy/copy.h"

namespace pixlane::detail {

/// The channels of 4 kB of pixels each. Kernels may work past `count`, on stale values.
template <class T>
struct Planes {
  static constexpr int64_t kCapacity = 4096 / sizeof(T);

  /// Splits each piece of `in` into these planes, calls `body()`, and stores them if there is an
  /// `out`.
  template <class Body>
  void pass(const ImageView& in, const MutableImageView* out, const Body& body) {
    const int64_t columns = std::min(in.shape.width, kCapacity);
    const int64_t rows = kCapacity / columns;
    for (int64_t y = 0; y < in.shape.height; y += rows) {
      for (int64_t x = 0; x < in.shape.width; x += columns) {
        const Cut piece{
            {y, x, std::min(rows, in.shape.height - y), std::min(columns, in.shape.width - x)}};
        constexpr int64_t kSize = sizeof(T);
        const MutableImageView planar(values.data(), piece.shape(in.shape),
                                      {piece.rect.width * kSize, kSize, sizeof(values[0])});
        copy_pixels(cut_view(in, piece), planar);
        count = piece.rect.height * piece.rect.width;
        body();
        if (out != nullptr) copy_pixels(planar, cut_view(*out, piece));
      }
    }
  }

  /// The spare line keeps the planes out of each other's way in the cache.
  alignas(64) std::array<std::array<T, kCapacity + 64 / sizeof(T)>, kKernelChannels> values{};
  int64_t count = 0;
};

}  // namespace pixlane::detail
