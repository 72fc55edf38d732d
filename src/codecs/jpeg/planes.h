// The samples of a picture's components, on their way from coefficients to pixels.
#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/colour.h"
#include "codecs/jpeg/idct.h"
#include "core/buffer.h"
#include "core/views.h"

namespace pixlane::detail::jpeg {

/// The MCUs that these pixels are made from, and the chroma that is blended into them.
McuRegion mcus_for(const Picture& picture, const Rect& pixels);

/// A ring of a few rows of MCUs, as wide as the region. Threads may work on different MCUs and
/// rows at once.
class Planes {
 public:
  /// One thread's working memory.
  struct Scratch {
    explicit Scratch(const Planes& planes);

    std::vector<Quad> quads;
    Buffer colour;
  };

  /// Where the chroma's columns are halved, `pixels` starts at an even one. The ring has at least
  /// `mcu_rows` rows.
  Planes(const Picture& picture, const Rect& pixels, int64_t mcu_rows);
  /// The most that one takes, with one `Scratch`.
  static int64_t held_bytes(const Picture& picture, const Rect& pixels, int64_t mcu_rows);

  /// Transforms those of a round's MCUs in [from, to) that the region has. Throws `Irregular`.
  void transform(const Round& round, int64_t from, int64_t to, Scratch& scratch) const;
  /// Makes row `y` of the picture, in the columns of `pixels`.
  void convert(int64_t y, std::byte* to, Scratch& scratch) const;

 private:
  struct Plane {
    uint8_t* samples;
    int64_t pitch;
    int64_t row_mask;
    int64_t left;  ///< The column of the component that its rows start with.

    [[nodiscard]] uint8_t* at(int64_t y, int64_t x) const {
      return samples + (y & row_mask) * pitch + (x - left);
    }
  };

  void list_quads(size_t c, const Round& round, int64_t from, int64_t to,
                  std::vector<Quad>& quads) const;

  const Picture& picture_;
  Rect pixels_;
  McuRegion region_;
  bool is_reference_;
  Buffer buffer_;
  std::vector<Plane> planes_;
  std::vector<Dequantiser> dequantisers_;
};

}  // namespace pixlane::detail::jpeg
