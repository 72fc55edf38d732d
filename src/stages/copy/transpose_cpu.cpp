// The CPU kernel of transposes.
//
// It walks down bands of 4 to 32 rows, and turns squares in registers. Images that are too large
// for the last cache go through a buffer instead, and are streamed out from there. So do images
// whose pitch makes their rows compete for the same places in the cache, but those are stored
// normally.
#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "core/dispatch.h"
#include "core/views.h"
#include "stages/copy/copy_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/copy/transpose_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kLineBytes = 64;

/// Transposes squares of as many pixels as fit in a block, one square for each block of a vector.
/// Pixels of three values are widened to four on the way, so loads and stores have 4 bytes to
/// spare.
template <int64_t kPixel>
struct Squares {
  static constexpr auto kWide = static_cast<int64_t>(std::bit_ceil(uint64_t{kPixel}));
  static constexpr int64_t kSide = 16 / kWide;
  static constexpr int64_t kColumns = kSide * kBlocks;
  static constexpr int64_t kSpare = 16 - kSide * kPixel;

  /// To widen, to widen what was loaded `kSpare` bytes early, and to narrow.
  alignas(16) static constexpr auto kOrders = [] {
    std::array<std::array<uint8_t, 16>, 3> orders{};
    for (int64_t narrow = 0; narrow < kSide * kPixel; ++narrow) {
      const int64_t wide = narrow / kPixel * kWide + narrow % kPixel;
      orders[0][wide] = narrow;
      orders[1][wide] = narrow + kSpare;
      orders[2][narrow] = wide;
    }
    return orders;
  }();

  /// Each round doubles the length of the runs that are in their final order.
  template <int64_t kRunBytes>
  static HWY_INLINE void interleave(Bytes* rows) {
    if constexpr (kRunBytes < 16) {
      using Run = hwy::UnsignedFromSize<kRunBytes>;
      constexpr int64_t kApart = kRunBytes / kWide;
      Bytes next[kSide];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 8
      for (int64_t pair = 0; pair < kSide / 2; ++pair) {
        const int64_t first = pair / kApart * 2 * kApart + pair % kApart;
        const auto a = as<Run>(rows[first]);
        const auto b = as<Run>(rows[first + kApart]);
        next[2 * pair] = as<uint8_t>(hn::InterleaveLower(Tag<Run>(), a, b));
        next[2 * pair + 1] = as<uint8_t>(hn::InterleaveUpper(Tag<Run>(), a, b));
      }
#pragma GCC unroll 16
      for (int64_t i = 0; i < kSide; ++i) rows[i] = next[i];
      interleave<2 * kRunBytes>(rows);
    }
  }

  static HWY_INLINE void move(const std::byte* in, int64_t in_pitch, std::byte* out,
                              int64_t out_pitch, bool early) {
    Bytes rows[kSide];  // NOLINT(modernize-avoid-c-arrays)
    if (early) in -= kSpare;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kSide; ++i) {
      rows[i] = load_blocks(in + i * in_pitch, in + (i + kColumns - kSide) * in_pitch);
      if constexpr (kSpare > 0) rows[i] = shuffle(rows[i], load_repeated(&kOrders[early ? 1 : 0]));
    }
    interleave<kWide>(rows);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kSide; ++i) {
      std::byte* const to = out + i * out_pitch;
      if constexpr (kSpare > 0) {
        store_blocks(shuffle(rows[i], load_repeated(&kOrders[2])), to, to + kSide * kPixel);
      } else {
        store(rows[i], to);
      }
    }
  }
};

/// Makes `out` by walking down `in`.
template <int64_t kPixel>
HWY_FLATTEN void transpose_plainly(const ImageView& in, const MutableImageView& out,
                                   int64_t columns) {
  using Kernel = Squares<kPixel>;
  const int64_t rows = out.shape.height;
  const int64_t in_pitch = in.strides.row_bytes;
  const int64_t out_pitch = out.strides.row_bytes;
  for_each_step<Kernel::kColumns>(columns, [=, from = in.data, to = out.data](int64_t x) HWY_ATTR {
    for_each_step<Kernel::kSide>(rows, [=](int64_t y) HWY_ATTR {
      Kernel::move(from + x * in_pitch + y * kPixel, in_pitch, to + y * out_pitch + x * kPixel,
                   out_pitch, Kernel::kSpare > 0 && (rows - y) * kPixel < 16);
    });
  });
}

template <int64_t kPixel>
constexpr int64_t kBandRows = std::clamp<int64_t>(4 * Squares<kPixel>::kSide, 4, 32);

/// The same for `kBandRows` rows. No hardware prefetcher follows that many rows on either side.
/// Asking for a later band's source made 1080p RGB from memory 1.8 times as quick on Zen 4 as
/// asking for later rows of this band's. Bytes gain nothing by it.
template <int64_t kPixel>
HWY_NOINLINE HWY_FLATTEN void transpose_band(const std::byte* in, int64_t in_pitch, std::byte* out,
                                             int64_t out_pitch, int64_t columns) {
  using Kernel = Squares<kPixel>;
  constexpr int64_t kRows = kBandRows<kPixel>;
  constexpr int64_t kBytesAhead = 160;
  for (int64_t step = 0; step < columns; step += Kernel::kColumns) {
    const int64_t x = std::min(step, columns - Kernel::kColumns);
    const std::byte* from = in + x * in_pitch;
    std::byte* to = out + x * kPixel;
#pragma GCC unroll 8
    for (int64_t i = 0; i < Kernel::kColumns; ++i) {
      if constexpr (kPixel == 1) {
        prefetch(from, (Kernel::kColumns + i) * in_pitch + kRows);
      } else {
        prefetch<2>(from, i * in_pitch + 2 * kRows * kPixel);
      }
    }
    // A step writes half a line of each row at most, so odd and even rows take turns.
    const int64_t ahead =
        kBytesAhead + (Kernel::kSide > 1 && (step & Kernel::kColumns) != 0 ? out_pitch : 0);
    const auto move = [&](bool early) HWY_ATTR {
      for (int64_t i = 0; i < Kernel::kSide; i += 2) prefetch(to, i * out_pitch + ahead);
      Kernel::move(from, in_pitch, to, out_pitch, early);
    };
    constexpr int64_t kPlainRows = kRows - (Kernel::kSpare > 0 ? Kernel::kSide : 0);
#pragma GCC unroll 4
    for (int64_t y = 0; y < kPlainRows;
         y += Kernel::kSide, from += Kernel::kSide * kPixel, to += Kernel::kSide * out_pitch) {
      move(false);
    }
    if constexpr (Kernel::kSpare > 0) move(true);
  }
}

/// Writes whole lines past the caches, which spares reading them first.
void stream_row(const std::byte* in, std::byte* out, int64_t bytes) {
  int64_t at = std::min(-reinterpret_cast<intptr_t>(out) & (kLineBytes - 1), bytes);
  std::copy_n(in, at, out);
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
    for (int64_t i = at; i < at + kLineBytes; i += kVectorBytes) {
      hn::Stream(as<uint32_t>(load<uint8_t>(in + i)), Tag<uint32_t>(),
                 reinterpret_cast<uint32_t*>(out + i));
    }
  }
  std::copy_n(in + at, bytes - at, out + at);
}

/// Rows whose pitch is a multiple of a large power of two compete for the same places in the
/// caches. So tiles are made in a buffer that has no such pitch, and copied out a row at a time.
template <int64_t kPixel>
void transpose_by_tiles(const ImageView& in, const MutableImageView& out, bool streams) {
  constexpr int64_t kTileBytes = 512;  // Twice as wide was 7% slower for float32 on Zen 3.
  constexpr int64_t kRows = std::min<int64_t>(64, 256 / kPixel);
  constexpr int64_t kColumns = kTileBytes / kPixel;
  constexpr int64_t kPitch = kTileBytes + kLineBytes;
  alignas(kLineBytes) std::array<std::byte, kRows * kPitch> buffer;
  const int64_t least = smallest_transpose(kPixel);
  const int64_t height = out.shape.height;
  const int64_t width = out.shape.width;
  // A last tile that would be too small starts earlier.
  for (int64_t y = 0; y < height; y += kRows) {
    for (int64_t x = 0; x < width;) {
      Rect tile{std::min(y, height - least), std::min(x, width - least)};
      tile.height = std::min(kRows, height - tile.top);
      tile.width = std::min(kColumns, width - tile.left);
      const MutableImageView staged(buffer.data(), Cut{tile}.shape(out.shape), {kPitch, kPixel});
      transpose_plainly<kPixel>(cut_view(in, {{tile.left, tile.top, tile.width, tile.height}}),
                                staged, tile.width);
      // Ending on a line's boundary leaves whole lines to stream.
      x = tile.right();
      if (x < width) {
        x -= static_cast<int64_t>(reinterpret_cast<uintptr_t>(out.at(y, x)) % kLineBytes) / kPixel;
      }
      for (int64_t row = 0; row < tile.height; ++row) {
        (streams ? stream_row : detail::copy_row)(staged.at(row), out.at(tile.top + row, tile.left),
                                                  (x - tile.left) * kPixel);
      }
    }
  }
  if (streams) hwy::FlushStream();
}

template <int64_t kPixel>
void transpose_sized(const ImageView& in, const MutableImageView& out) {
  const int64_t in_bytes = std::abs(in.strides.row_bytes) * in.shape.height;
  // Such an image would not stay in the last cache, nor such a strip in the second.
  const bool is_large = in_bytes >= 32 << 20 && out.shape.bytes() >= 1 << 19;
  if (is_large || out.strides.row_bytes % 1024 == 0) {
    transpose_by_tiles<kPixel>(in, out, is_large);
    return;
  }
  const int64_t columns = out.shape.width - transpose_margin(kPixel);
  // Small pixels that are in the second cache go half as fast again without bands, on Zen 5.
  const bool is_cached = kPixel <= 2 && in_bytes <= 1 << 20;
  if (is_cached || out.shape.height < kBandRows<kPixel>) {
    transpose_plainly<kPixel>(in, out, columns);
    return;
  }
  for_each_step<kBandRows<kPixel>>(out.shape.height, [&](int64_t top) HWY_ATTR {
    transpose_band<kPixel>(in.at(0, top), in.strides.row_bytes, out.at(top), out.strides.row_bytes,
                           columns);
  });
}

void transpose_pixels(const ImageView& in, const MutableImageView& out) {
  with_pixel_bytes(out.shape.pixel_bytes(), [&](auto size) { transpose_sized<size>(in, out); });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void transpose_pixels(const ImageView& in, const MutableImageView& out) {
  PIXLANE_KERNEL(transpose_pixels)(in, out);
}

}  // namespace pixlane::detail
#endif
