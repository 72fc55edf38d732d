// Giving each 16-bit lane a row of its own, `kRowLag` pixels behind the lane before.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_STAGES_HALFTONE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_HALFTONE_LANES_INL_H
#undef PIXLANE_STAGES_HALFTONE_LANES_INL_H
#else
#define PIXLANE_STAGES_HALFTONE_LANES_INL_H
#endif

#include "core/views.h"
#include "stages/halftone/halftone_job.h"
#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

inline constexpr int64_t kRows = kVectorBytes / 2;
/// How many pixels of each row are turned at once.
inline constexpr int64_t kChunk = 64;

using Lanes = std::array<int16_t, kRows>;

template <size_t kCount>
struct Steps {
  [[nodiscard]] HWY_INLINE Shorts at(int64_t i) const { return load<int16_t>(lanes[i].data()); }
  HWY_INLINE void set(int64_t i, Shorts v) { hn::Store(v, Tag<int16_t>(), lanes[i].data()); }

  alignas(64) std::array<Lanes, kCount> lanes;
};

/// Gives each lane the value of the one before it.
HWY_INLINE Shorts lanes_down(Shorts v, int16_t first) {
  const Tag<int16_t> d;
#if PIXLANE_X86_256
  return hn::CombineShiftRightBytes<14>(d, v, hn::ConcatLowerLower(d, v, splat(first)));
#else
  return hn::CombineShiftRightBytes<14>(d, v, splat(first));
#endif
}

/// In each block, transposes the 8x8 matrix of 16-bit lanes whose rows `row(i)` gives.
template <class Row, class Column>
HWY_INLINE void transpose_shorts(const Row& row, const Column& column) {
  const Tag<int16_t> d;
  Four<Ints> left{};
  Four<Ints> right{};
  for (int64_t i = 0; i < 4; ++i) {
    const Shorts even = row(2 * i);
    const Shorts odd = row(2 * i + 1);
    left[i] = as<int32_t>(hn::InterleaveLower(d, even, odd));
    right[i] = as<int32_t>(hn::InterleaveUpper(d, even, odd));
  }
  left = transpose(left);
  right = transpose(right);
  for (int64_t i = 0; i < 4; ++i) {
    column(i, as<int16_t>(left[i]));
    column(i + 4, as<int16_t>(right[i]));
  }
}

/// Whether every lane has a row of `shape`, and a whole chunk of it, if the top one starts at `x`.
inline bool is_inside(const Shape& shape, int64_t x) {
  return shape.height == kRows && x >= kRowLag * (kRows - 1) && x + kChunk <= shape.width;
}

/// Calls `copy(y, first, skipped, count)` for the part of each lane's chunk that is in the image.
template <class Copy>
HWY_INLINE void for_each_part(const Shape& shape, int64_t x, const Copy& copy) {
  for (int64_t y = 0; y < shape.height; ++y, x -= kRowLag) {
    const int64_t first = std::max<int64_t>(x, 0);
    const int64_t count = std::min(x + kChunk, shape.width) - first;
    if (count > 0) copy(y, first, first - x, count);
  }
}

/// Turns a chunk of each row into lanes, two bytes at a time. What lies outside is zero.
inline void rows_to_lanes(const ImageView& rows, int64_t x, Lanes* lanes) {
  const int64_t pixel = rows.shape.pixel_bytes();
  const int64_t bytes = kChunk * pixel;
  std::array<std::byte, kRows * kChunk * 4> padded;
  const std::byte* from = padded.data();
  int64_t pitch = bytes;
  if (is_inside(rows.shape, x)) {
    from = rows.at(0, x);
    pitch = rows.strides.row_bytes - kRowLag * pixel;
    for (int64_t y = 0; y < kRows; ++y) prefetch(from + y * pitch, 3 * bytes);
  } else {
    std::fill_n(padded.begin(), kRows * bytes, std::byte{0});
    for_each_part(rows.shape, x, [&](int64_t y, int64_t first, int64_t skipped, int64_t count) {
      std::copy_n(rows.at(y, first), count * pixel, &padded[y * bytes + skipped * pixel]);
    });
  }
  for (int64_t at = 0; at < bytes; at += 16) {
    transpose_shorts(
        [&](int64_t y) HWY_ATTR {
          return as<int16_t>(
              load_blocks(from + y * pitch + at, from + (y + kRows - 8) * pitch + at));
        },
        [&](int64_t i, Shorts v) HWY_ATTR { store(v, lanes[at / 2 + i].data()); });
  }
}

/// The other way, for rows of bytes.
inline void lanes_to_rows(const Lanes* lanes, int64_t x, const MutableImageView& rows) {
  std::array<std::byte, kRows * kChunk> padded;
  const bool inside = is_inside(rows.shape, x);
  std::byte* const to = inside ? rows.at(0, x) : padded.data();
  const int64_t pitch = inside ? rows.strides.row_bytes - kRowLag : kChunk;
  for (int64_t y = 0; y < kRows; ++y) prefetch(to + y * pitch, 3 * kChunk);
  for (int64_t at = 0; at < kChunk; at += 16) {
    transpose_shorts([&](int64_t i) HWY_ATTR { return load<int16_t>(lanes[at / 2 + i].data()); },
                     [&](int64_t y, Shorts v) HWY_ATTR {
                       store_blocks(v, to + y * pitch + at, to + (y + kRows - 8) * pitch + at);
                     });
  }
  if (inside) return;
  for_each_part(rows.shape, x, [&](int64_t y, int64_t first, int64_t skipped, int64_t count) {
    std::copy_n(&padded[y * kChunk + skipped], count, rows.at(y, first));
  });
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
