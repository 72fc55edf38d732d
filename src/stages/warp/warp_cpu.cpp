// The CPU kernel of nearest warps, and of bilinear ones of bytes. For each run of pixels, vectors
// work out the offsets and weights, and a second loop loads the pixels.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/dispatch.h"
#include "core/numbers.h"
#include "stages/warp/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/warp/warp_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"
#include "stages/warp/project-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int32_t kOne = 1 << kBlendBits;

using RunOfInts = std::array<int32_t, kRun>;

/// Where the pixels of a run are, from the input's first.
struct Taps {
  alignas(64) RunOfInts offsets;
  /// Pairs of int16 weights, for the two pixels at the offset and the two below them.
  alignas(64) RunOfInts upper;
  alignas(64) RunOfInts lower;
  /// A bit for each pixel whose offset is 0 instead: it is outside, or its load would be.
  uint64_t outside = 0;
  uint64_t unsafe = 0;
};

/// Each fills `count` pixels, a multiple of 8, and may spoil 16 bytes after them.
using Sample = void (*)(const Taps& taps, const std::byte* in, int64_t pitch, int64_t count,
                        std::byte* out);

template <size_t kPixel>
void copy_nearest(const Taps& taps, const std::byte* in, int64_t /*pitch*/, int64_t count,
                  std::byte* out) {
  for (int64_t first = 0; first < count; first += 8, out += 8 * kPixel) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      std::memcpy(out + i * kPixel, in + taps.offsets[first + i], std::bit_ceil(kPixel));
    }
  }
}

/// The weights sum to 2^14, so each sum has 22 bits.
HWY_INLINE Ints blend(Bytes upper, Ints upper_weights, Bytes lower, Ints lower_weights) {
  return hn::ShiftRight<kBlendBits>(
      hn::Add(dot_pairs(upper, upper_weights), dot_pairs(lower, lower_weights)));
}

/// A lane for each pixel.
void blend_gray(const Taps& taps, const std::byte* in, int64_t pitch, int64_t count,
                std::byte* out) {
  alignas(64) std::array<uint16_t, kRun> upper;
  alignas(64) std::array<uint16_t, kRun> lower;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(&upper[i], in + taps.offsets[i], 2);
    std::memcpy(&lower[i], in + pitch + taps.offsets[i], 2);
  }
  const auto widened = [](const uint16_t* pairs) HWY_ATTR {
    const hn::Rebind<uint8_t, Tag<int16_t>> half;
    return as<uint8_t>(
        hn::PromoteTo(Tag<int16_t>(), hn::LoadU(half, reinterpret_cast<const uint8_t*>(pairs))));
  };
  for (int64_t i = 0; i < count; i += kLanes) {
    store_as<uint8_t>(blend(widened(&upper[i]), load<int32_t>(&taps.upper[i]), widened(&lower[i]),
                            load<int32_t>(&taps.lower[i])),
                      out + i);
  }
}

/// A block for each pixel, and a lane for each channel.
template <int kChannels>
void blend_colour(const Taps& taps, const std::byte* in, int64_t pitch, int64_t count,
                  std::byte* out) {
  // One pairs each channel of two pixels, and the other closes up four results.
  alignas(16) static constexpr auto kOrders = [] {
    std::array<std::array<uint8_t, 16>, 2> orders{};
    for (int i = 0; i < 16; ++i) {
      orders[0][i] = i % 2 == 0 ? i / 4 + i / 2 % 2 * kChannels : 0x80;
      orders[1][i] = (i / kChannels * 4 + i % kChannels) % 16;
    }
    return orders;
  }();
  const Bytes pair_up = load_repeated(kOrders[0].data());
  const Bytes close_up = load_repeated(kOrders[1].data());
  for (int64_t i = 0; i < count; i += kLanes, out += kLanes * kChannels) {
    const Ints upper = load<int32_t>(&taps.upper[i]);
    const Ints lower = load<int32_t>(&taps.lower[i]);
    const auto pixels = [&]<int kLane>(std::integral_constant<int, kLane>) HWY_ATTR {
      const std::byte* const first = in + taps.offsets[i + kLane];
      const std::byte* const second = in + taps.offsets[i + kLane + kLanes - 4];
      return blend(shuffle(load_blocks(first, second), pair_up), hn::Broadcast<kLane>(upper),
                   shuffle(load_blocks(first + pitch, second + pitch), pair_up),
                   hn::Broadcast<kLane>(lower));
    };
    const Bytes result =
        pack(pixels(std::integral_constant<int, 0>()), pixels(std::integral_constant<int, 1>()),
             pixels(std::integral_constant<int, 2>()), pixels(std::integral_constant<int, 3>()));
    store_blocks(shuffle(result, close_up), out, out + int64_t{4} * kChannels);
  }
}

/// A run's positions in fixed point: a term for each column, plus one for the row.
struct Positions {
  const int32_t* x;
  const int32_t* y;
  int32_t row_x = 0;
  int32_t row_y = 0;
};

class Warper {
 public:
  Warper(const WarpStage& stage, const ImageView& in)
      : stage_(stage),
        map_(stage.map()),
        in_(in),
        pixel_bytes_(in.shape.pixel_bytes()),
        blends_(stage.request().taps() == 2) {
    int64_t load_bytes = 0;
    if (blends_) {
      sample_ = std::array<Sample, 4>{blend_gray, blend_colour<2>, blend_colour<3>,
                                      blend_colour<4>}[in.shape.channels - 1];
      load_bytes = in.shape.channels == 1 ? 2 : 16;
    } else {
      with_pixel_bytes(pixel_bytes_, [&](auto size) { sample_ = copy_nearest<size>; });
      load_bytes = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(pixel_bytes_)));
    }
    const Shape& shape = in.shape;
    safe_columns_ = shape.width + 1 - divide_up(load_bytes, pixel_bytes_);
    // Without gaps, a load that passes the end of a row is in the next.
    if (in.strides.row_bytes == shape.row_bytes())
      safe_rows_ = shape.height - stage.request().taps();
    suits_vectors_ = safe_columns_ > 0 && shape.height > 1 &&
                     std::abs(in.strides.row_bytes) * shape.height + shape.row_bytes() <= INT32_MAX;
    for (int64_t i = 0; i < kRun; ++i) {
      std::memcpy(&fill_[i * pixel_bytes_], stage.request().fill.data(), sizeof(Pixel));
    }
  }

  void run(int64_t top, const MutableImageView& out) {
    const int64_t width = out.shape.width;
    for (int64_t y = 0; y < out.shape.height; y += kRun) {
      const int64_t rows = std::min(kRun, out.shape.height - y);
      for (int64_t x = 0; x < width; x += kRun) {
        const int64_t count = std::min(kRun, width - x);
        const Rect next =
            x + kRun < width ? reach_of({top + y, x + kRun, rows, std::min(kRun, width - x - kRun)})
                             : Rect{};
        // The spoiled bytes belong to the next run, if there is enough of one.
        const bool has_room = (width - x - count) * pixel_bytes_ >= 16;
        for (int64_t i = 0; i < rows; ++i) {
          prefetch_rows(next, next.height * i / rows, next.height * (i + 1) / rows);
          std::byte* const to = out.at(y + i, x);
          for (int64_t at = 0; at < kRun * pixel_bytes_; at += 64)
            prefetch(to, 2 * out.strides.row_bytes + at);
          make_run(top + y + i, x, count, has_room ? to : spare_.data());
          if (!has_room) std::copy_n(spare_.data(), count * pixel_bytes_, to);
        }
      }
    }
  }

 private:
  /// The part of the input that a tile probably reads, if that is not much more than the tile.
  [[nodiscard]] Rect reach_of(const Rect& tile) const {
    int64_t left = map_.in_width;
    int64_t top = map_.in_height;
    int64_t right = 0;
    int64_t bottom = 0;
    for (const int64_t y : {tile.top, tile.bottom() - 1}) {
      for (const int64_t x : {tile.left, tile.right() - 1}) {
        const auto at = map_.has_tables() ? map_.from_tables(y, x) : map_.in_fixed_point(y, x);
        if (!at) continue;
        left = std::min<int64_t>(left, std::max(at->x >> map_.shift, 0));
        top = std::min<int64_t>(top, std::max(at->y >> map_.shift, 0));
        right =
            std::max(right, std::min<int64_t>((at->x >> map_.shift) + int64_t{1}, map_.in_width));
        bottom =
            std::max(bottom, std::min<int64_t>((at->y >> map_.shift) + int64_t{1}, map_.in_height));
      }
    }
    const bool is_worthwhile =
        right > left && bottom > top && std::max(right - left, bottom - top) < 3 * kRun;
    return is_worthwhile ? Rect{top, left, bottom - top, right - left} : Rect{};
  }

  void prefetch_rows(const Rect& rect, int64_t begin, int64_t end) const {
    for (int64_t y = begin; y < end; ++y) {
      const std::byte* const row = in_.at(rect.top + y, rect.left);
      for (int64_t at = 0; at < rect.width * pixel_bytes_ + 63; at += 64) prefetch(row, at);
    }
  }

  void make_run(int64_t y, int64_t x, int64_t count, std::byte* out) {
    const uint64_t all = ~uint64_t{0} >> (64 - count);
    const int64_t padded = round_up(count, SourceMap::kTableStep);
    taps_.outside = 0;
    taps_.unsafe = suits_vectors_ ? 0 : all;
    if (suits_vectors_) {
      locate(y, x, count, padded);
      taps_.outside &= all;
      taps_.unsafe &= all;
      if (taps_.outside != all) sample_(taps_, in_.data, in_.strides.row_bytes, padded, out);
    }
    for (uint64_t bits = taps_.outside; bits != 0;) {
      const int first = std::countr_zero(bits);
      const int length = std::countr_one(bits >> first);
      std::copy_n(fill_.data(), length * pixel_bytes_, out + first * pixel_bytes_);
      bits &= bits + (uint64_t{1} << first);
    }
    for (uint64_t bits = taps_.unsafe; bits != 0; bits &= bits - 1) {
      const int i = std::countr_zero(bits);
      std::copy_n(stage_.pixel_at(in_, y, x + i).data(), pixel_bytes_, out + i * pixel_bytes_);
    }
  }

  void locate(int64_t y, int64_t x, int64_t count, int64_t padded) {
    if (!map_.has_tables()) {
      alignas(64) RunOfInts xs;
      alignas(64) RunOfInts ys;
      const Doubles unit = splat<double>(1 << map_.shift);
      project(map_, y, x, padded, [&](int64_t i, Doubles at_x, Doubles at_y) HWY_ATTR {
        store_narrowed(hn::Mul(at_x, unit), &xs[i]);
        store_narrowed(hn::Mul(at_y, unit), &ys[i]);
      });
      find_taps<true>({xs.data(), ys.data()}, padded);
      return;
    }
    // Positions move steadily, so the ends of the run tell about all of it.
    const auto first = map_.from_tables(y, x);
    const auto last = map_.from_tables(y, x + count - 1);
    const int64_t left = std::min(first.x, last.x) >> map_.shift;
    const int64_t right = std::max(first.x, last.x) >> map_.shift;
    const int64_t top = std::min(first.y, last.y) >> map_.shift;
    const int64_t bottom = std::max(first.y, last.y) >> map_.shift;
    const Positions positions{&(*map_.columns)[x], &(*map_.columns)[map_.table_width + x],
                              (*map_.rows)[2 * y], (*map_.rows)[2 * y + 1]};
    if (left > 0 && top > 0 && right < safe_columns_ && bottom < map_.in_height - 1) {
      find_taps<false>(positions, padded);
    } else if (right < 0 || bottom < 0 || left >= map_.in_width || top >= map_.in_height) {
      taps_.outside = ~uint64_t{0};
    } else {
      find_taps<true>(positions, padded);
    }
  }

  template <bool kNearEdge>
  void find_taps(const Positions& positions, int64_t count) {
    blends_ ? find_taps<kNearEdge, true>(positions, count)
            : find_taps<kNearEdge, false>(positions, count);
  }

  /// Turns a position into the first of its two pixels, and returns the weight of the second.
  template <bool kNearEdge>
  static HWY_INLINE Ints split(Ints position, Ints length, Ints& pixel) {
    position = hn::Sub(position, splat(kOne / 2));
    if constexpr (kNearEdge) {
      position = hn::Min(hn::Max(position, splat(0)),
                         hn::ShiftLeft<kBlendBits>(hn::Sub(length, splat(1))));
      pixel = hn::Min(hn::ShiftRight<kBlendBits>(position), hn::Sub(length, splat(2)));
      return hn::Sub(position, hn::ShiftLeft<kBlendBits>(pixel));
    } else {
      pixel = hn::ShiftRight<kBlendBits>(position);
      return hn::And(position, splat(kOne - 1));
    }
  }

  template <class Mask>
  static HWY_INLINE uint64_t bits_of(Mask mask) {
    std::array<uint8_t, 8> bits{};
    hn::StoreMaskBits(Tag<int32_t>(), mask, bits.data());
    return bits[0];
  }

  template <bool kNearEdge, bool kBlend>
  void find_taps(const Positions positions, int64_t count) {
    const auto narrow = [](int64_t value) HWY_ATTR { return splat(static_cast<int32_t>(value)); };
    const auto add = [](const int32_t* columns, int32_t row) HWY_ATTR {
      return as<int32_t>(hn::Add(load<uint32_t>(columns), splat<uint32_t>(row)));
    };
    const int shift = map_.shift;
    const Ints width = narrow(map_.in_width);
    const Ints height = narrow(map_.in_height);
    const Ints pitch = narrow(in_.strides.row_bytes);
    const Ints pixel_bytes = narrow(pixel_bytes_);
    const Ints last_safe_column = narrow(safe_columns_ - 1);
    const Ints last_safe_row = narrow(safe_rows_ - 1);
    for (int64_t i = 0; i < count; i += kLanes) {
      const Ints at_x = add(positions.x + i, positions.row_x);
      const Ints at_y = add(positions.y + i, positions.row_y);
      Ints x = hn::ShiftRightSame(at_x, shift);
      Ints y = hn::ShiftRightSame(at_y, shift);
      [[maybe_unused]] const auto inside =
          hn::AndNot(hn::Lt(hn::Or(x, y), splat(0)), hn::And(hn::Lt(x, width), hn::Lt(y, height)));
      if constexpr (kBlend) {
        const Ints right = split<kNearEdge>(at_x, width, x);
        const Ints below = split<kNearEdge>(at_y, height, y);
        const Ints both =
            hn::ShiftRight<kBlendBits>(hn::Add(dot_pairs(right, below), splat(kOne / 2)));
        const Ints lower = hn::Add(hn::Sub(below, both), hn::ShiftLeft<16>(both));
        const Ints columns = hn::Add(hn::Sub(splat(kOne), right), hn::ShiftLeft<16>(right));
        store(hn::Sub(columns, lower), &taps_.upper[i]);
        store(lower, &taps_.lower[i]);
      }
      if constexpr (kNearEdge) {
        const auto unsafe =
            hn::And(inside, hn::And(hn::Gt(x, last_safe_column), hn::Gt(y, last_safe_row)));
        taps_.outside |= bits_of(hn::Not(inside)) << i;
        taps_.unsafe |= bits_of(unsafe) << i;
        x = hn::IfThenElseZero(hn::AndNot(unsafe, inside), x);
        y = hn::IfThenElseZero(hn::AndNot(unsafe, inside), y);
      }
      store(hn::Add(hn::Mul(y, pitch), hn::Mul(x, pixel_bytes)), &taps_.offsets[i]);
    }
  }

  Taps taps_;
  const WarpStage& stage_;
  const SourceMap& map_;
  ImageView in_;
  int64_t pixel_bytes_;
  bool blends_;
  Sample sample_ = nullptr;
  // A load is safe if it starts in one of the first columns, or in one of the first rows.
  int64_t safe_columns_;
  int64_t safe_rows_ = 0;
  bool suits_vectors_;
  std::array<std::byte, (kRun + 1) * sizeof(Pixel)> fill_;
  std::array<std::byte, (kRun + 1) * sizeof(Pixel)> spare_;
};

void warp(const WarpStage& stage, const ImageView& in, int64_t top, const MutableImageView& out) {
  Warper(stage, in).run(top, out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void warp_in_fixed_point(const WarpStage& stage, const ImageView& in, int64_t top,
                         const MutableImageView& out) {
  PIXLANE_KERNEL(warp)(stage, in, top, out);
}

}  // namespace pixlane::detail
#endif
