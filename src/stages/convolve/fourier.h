// Large kernels through the Fourier transform, with the bytes of the direct sum.
//
// Tiles are transformed in doubles, whose error has a known bound. A sum that is further than that
// from a tie rounds as the direct one does, and any other is worked out directly. So a device gets
// the same bytes by summing directly, and the transform may use fused multiply-adds.
//
// Floats are summed in float64 (`Summing::kDouble`). Those sums have no other CPU kernel, so where
// the transform does not pay, every sum of the tile is worked out directly.
#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "stages/convolve/weights.h"
#include "stages/window.h"

namespace pixlane::detail {

/// What the kernels know of one size of tile. The sides are powers of two, from 16.
struct FourierTile {
  Size size;
  Size valid;  ///< The outputs that a tile gives.
  /// exp(-2 pi i k / n), for the height and for the width.
  std::array<std::vector<std::complex<double>>, 2> roots{};
  Buffer spectrum{};  ///< Of the weights, in the kernels' order, and scaled to give levels.
  double sure = 0;    ///< A sum that is nearer than this to a level rounds to it.
  /// For floats: a sum's error is at most the first times the tile's Euclidean norm, and the second
  /// times its greatest magnitude.
  std::array<double, 2> doubt{};

  [[nodiscard]] int64_t complex_bytes() const { return size.height * size.width * 16; }
  /// For the tile and for one group of its columns.
  [[nodiscard]] int64_t work_bytes() const { return complex_bytes() + size.height * 64; }
};

/// Two planes of a tile's size. They are one complex tile, and are replaced by their results.
struct TilePair {
  std::array<MutableImageView, 2> planes;
  /// Gives the level of a plane's result at (y, x), for a sum that is too near a half to be sure.
  FunctionRef<int64_t(int plane, int64_t y, int64_t x, double sum)> settle;
};

/// Two planes of floats of a tile's size, and room for their results. Every row has a spare line.
struct FloatPair {
  std::array<MutableImageView, 2> planes;
  std::array<MutableImageView, 2> results;
  std::array<Rect, 2> wanted;  ///< Only the sizes count.
  const Pass& pass;
  bool transforms;  ///< If not, every sum is direct.
};

/// `weights` has a tile's size.
Buffer find_spectrum(const double* weights, const FourierTile& tile);
void correlate_pair(const FourierTile& tile, const TilePair& pair, std::byte* work);
void correlate_floats(const FourierTile& tile, const FloatPair& pair, std::byte* work);

class FourierCorrelation {
 public:
  /// Returns null if the stage's direct kernels would be quicker. The arguments must outlive the
  /// result.
  static std::unique_ptr<FourierCorrelation> if_chosen(const WindowStage& stage,
                                                       const Convolution& convolution);

  FourierCorrelation(const WindowStage& stage, const Convolution& convolution, const Size& tile);

  [[nodiscard]] int64_t strip_rows() const { return tile_.valid.height; }
  [[nodiscard]] int64_t scratch_bytes() const;
  [[nodiscard]] int64_t held_bytes() const { return 2 * tile_.work_bytes(); }
  /// Whether a strip of so many rows should come here, and not to the direct kernels.
  [[nodiscard]] bool takes(int64_t rows) const { return has_floats() || pays(rows); }
  void run(const WindowStage::Rows& rows, int64_t top, const MutableImageView& out,
           std::byte* scratch) const;

 private:
  /// One channel of one tile.
  struct Part {
    Rect rect;  ///< In the strip.
    int channel;
  };

  [[nodiscard]] bool has_floats() const { return convolution_.summing == Summing::kDouble; }
  /// Whether the transform is quicker than direct sums for a strip of so many rows.
  [[nodiscard]] bool pays(int64_t rows) const;
  [[nodiscard]] int64_t plane_count() const { return has_floats() ? 4 : 2; }
  [[nodiscard]] int64_t plane_pitch() const;
  void load(const WindowStage::Rows& rows, int64_t top, const Part& part,
            const MutableImageView& plane, std::byte* line) const;
  [[nodiscard]] int64_t exact_level(const WindowStage::Rows& rows, int64_t y, int64_t x,
                                    int channel, double sum) const;

  const WindowStage& stage_;
  const Convolution& convolution_;
  FourierTile tile_;
  int unit_bits_ = 0;  // Every weight is a multiple of this power of two.
};

}  // namespace pixlane::detail
