// The CPU kernel of nearest warps, and of bilinear ones of bytes. For each run of pixels, vectors
// work out the offsets and weights, and a second loop loads the pixels.
//
// The output is made in tiles of 64 pixels a side. Runs that lie wholly inside or wholly outside
// the input skip the tests for edges.
#include <algorithm>
#include <array>
#include <bit>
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
  int64_t ahead = 0;  ///< See `SourceMap::step_down`.
};

/// Each fills `count` pixels, a multiple of 8, and may spoil 16 bytes after them.
using Sample = void (*)(const Taps& taps, const std::byte* in, int64_t pitch, int64_t count,
                        std::byte* out);

/// The order that closes up four pixels of `kPixel` bytes, each in a lane of its own.
template <int kPixel>
HWY_INLINE Bytes closing_order() {
  alignas(16) static constexpr auto kOrder = [] {
    std::array<uint8_t, 16> order{};
    for (int i = 0; i < 16; ++i) order[i] = (i / kPixel * 4 + i % kPixel) % 16;
    return order;
  }();
  return load_repeated(kOrder.data());
}

/// A word from each of `kLanes` offsets. Blending repeated loads beats the gather instruction on
/// Zen 3, by a fifth.
HWY_INLINE Ints gather_words(const std::byte* in, const int32_t* offsets) {
  const auto word = [&](int32_t offset) HWY_ATTR {
    int32_t value = 0;
    std::memcpy(&value, in + offset, sizeof(value));
    return splat(value);
  };
  // Loads are what limits this, so one brings two offsets.
  const auto two = [&](int i) HWY_ATTR {
    int64_t both = 0;
    std::memcpy(&both, offsets + i, sizeof(both));
    return as<uint64_t>(
        hn::OddEven(word(static_cast<int32_t>(both >> 32)), word(static_cast<int32_t>(both))));
  };
  const auto four = [&](int i) HWY_ATTR { return as<int32_t>(hn::OddEven(two(i + 2), two(i))); };
  return kBlocks == 1 ? four(0) : hn::ConcatUpperLower(Tag<int32_t>(), four(kLanes - 4), four(0));
}

template <size_t kPixel>
void copy_nearest(const Taps& taps, const std::byte* in, int64_t /*pitch*/, int64_t count,
                  std::byte* out) {
  const int64_t ahead = taps.ahead;
#pragma GCC unroll 1
  for (int64_t first = 0; first < count; first += kLanes, out += kLanes * kPixel) {
    const int32_t* const offsets = &taps.offsets[first];
    for (int64_t i = 0; i < kLanes; i += 4) prefetch(in + offsets[i], ahead);
    if constexpr (kPixel == 3) {
      store_blocks(shuffle(as<uint8_t>(gather_words(in, offsets)), closing_order<3>()), out,
                   out + 12);
    } else if constexpr (kPixel == 4) {
      store(gather_words(in, offsets), out);
    } else {
#pragma GCC unroll 8
      for (int64_t i = 0; i < kLanes; ++i) {
        std::memcpy(out + i * kPixel, in + offsets[i], std::bit_ceil(kPixel));
      }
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
  alignas(16) static constexpr std::array<uint8_t, 16> kOrder{0, 0x80, 1, 0x80, 4,  0x80, 5,  0x80,
                                                              8, 0x80, 9, 0x80, 12, 0x80, 13, 0x80};
  const Bytes pair_up = load_repeated(kOrder.data());
  for (int64_t i = 0; i < count; i += kLanes) {
    prefetch(in + taps.offsets[i], taps.ahead);
    const Bytes upper = shuffle(as<uint8_t>(gather_words(in, &taps.offsets[i])), pair_up);
    const Bytes lower = shuffle(as<uint8_t>(gather_words(in + pitch, &taps.offsets[i])), pair_up);
    store_as<uint8_t>(
        blend(upper, load<int32_t>(&taps.upper[i]), lower, load<int32_t>(&taps.lower[i])), out + i);
  }
}

/// A block for each pixel, and a lane for each channel.
template <int kChannels>
void blend_colour(const Taps& taps, const std::byte* in, int64_t pitch, int64_t count,
                  std::byte* out) {
  // This pairs each channel of two pixels.
  alignas(16) static constexpr auto kOrder = [] {
    std::array<uint8_t, 16> order{};
    for (int i = 0; i < 16; ++i) order[i] = i % 2 == 0 ? i / 4 + i / 2 % 2 * kChannels : 0x80;
    return order;
  }();
  const Bytes pair_up = load_repeated(kOrder.data());
  const Bytes close_up = closing_order<kChannels>();
  for (int64_t i = 0; i < count; i += kLanes, out += kLanes * kChannels) {
    prefetch(in + taps.offsets[i], taps.ahead);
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

class Warper {  // NOLINT(clang-analyzer-optin.performance.Padding): there is one at a time.
 public:
  Warper(const WarpStage& stage, const ImageView& in)
      : edges_(stage, in),
        map_(stage.map()),
        in_(in),
        pixel_bytes_(in.shape.pixel_bytes()),
        blends_(stage.request().taps() == 2) {
    int64_t load_bytes = 0;
    if (blends_) {
      sample_ = std::array<Sample, 4>{blend_gray, blend_colour<2>, blend_colour<3>,
                                      blend_colour<4>}[in.shape.channels - 1];
      load_bytes = in.shape.channels == 1 ? 4 : 16;
    } else {
      with_pixel_bytes(pixel_bytes_, [&](auto size) { sample_ = copy_nearest<size>; });
      load_bytes = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(pixel_bytes_)));
    }
    const Shape& shape = in.shape;
    safe_columns_ = shape.width + 1 - divide_up(load_bytes, pixel_bytes_);
    // Without gaps, a load that passes the end of a row is in the next.
    if (in.strides.row_bytes == shape.row_bytes()) {
      safe_rows_ = shape.height - stage.request().taps();
    }
    suits_vectors_ = safe_columns_ > 0 && shape.height > 1 && offsets_fit(in);
    if (map_.has_tables()) {
      columns_ = map_.columns->data();
      rows_ = map_.rows->data();
    }
    are_halves_ = map_.shift == 16 && std::in_range<int16_t>(in.strides.row_bytes);
  }

  void run(int64_t top, const MutableImageView& out) {
    const int64_t width = out.shape.width;
    for (int64_t y = 0; y < out.shape.height; y += kRun) {
      for (int64_t x = 0; x < width; x += kRun) {
        const Rect tile{top + y, x, std::min(kRun, out.shape.height - y),
                        std::min(kRun, width - x)};
        taps_.ahead = map_.step_down(in_, tile.top, x).value_or(taps_.ahead);
        // The bytes that a run spoils belong to the next, if there is enough of one.
        const bool has_room = (width - tile.right()) * pixel_bytes_ >= 16;
        (this->*(blends_ ? &Warper::make_block<true> : &Warper::make_block<false>))(
            tile, out.at(y, x), out.strides.row_bytes, has_room);
      }
    }
  }

 private:
  /// Halves the block until each part is wholly inside, wholly outside, or a few rows.
  template <bool kBlend>
  void make_block(const Rect& block, std::byte* out, int64_t out_pitch, bool has_room) {
    const Side side = suits_vectors_ ? side_of(map_, block, safe_columns_) : Side::kUnknown;
    if (side == Side::kBoth && block.height > 4) {
      const int64_t half = block.height / 2;
      make_block<kBlend>({block.top, block.left, half, block.width}, out, out_pitch, has_room);
      make_block<kBlend>({block.top + half, block.left, block.height - half, block.width},
                         out + half * out_pitch, out_pitch, has_room);
      return;
    }
    const bool is_plain = side == Side::kInside && block.width == kRun;
    if (is_plain && has_room) {
      make_inside<kBlend>(block.top, block.bottom(), block.left, out, out_pitch);
      return;
    }
    const int64_t bytes = block.width * pixel_bytes_;
    for (int64_t y = block.top; y < block.bottom(); ++y, out += out_pitch) {
      prefetch_run(out, 4 * out_pitch, pixel_bytes_);
      std::byte* const to = has_room || side == Side::kOutside ? out : spare_.data();
      if (is_plain) {
        make_inside<kBlend>(y, y + 1, block.left, to, 0);
      } else if (side == Side::kOutside) {
        edges_.fill(block.width, to);
      } else {
        make_run<kBlend>(y, block.left, block.width, to);
      }
      if (to != out) std::copy_n(to, bytes, out);
    }
  }

  template <bool kBlend>
  HWY_NOINLINE void make_inside(int64_t top, int64_t bottom, int64_t x, std::byte* out,
                                int64_t out_pitch) {
    for (int64_t y = top; y < bottom; ++y, out += out_pitch) {
      prefetch_run(out, 4 * out_pitch, pixel_bytes_);
      locate<false, kBlend>(y, x, kRun);
      sample_(taps_, in_.data, in_.strides.row_bytes, kRun, out);
    }
  }

  /// Any run at all.
  template <bool kBlend>
  HWY_NOINLINE void make_run(int64_t y, int64_t x, int64_t count, std::byte* out) {
    const uint64_t all = ~uint64_t{0} >> (64 - count);
    const int64_t padded = round_up(count, SourceMap::kTableStep);
    taps_.outside = 0;
    taps_.unsafe = suits_vectors_ ? 0 : all;
    if (suits_vectors_) {
      locate<true, kBlend>(y, x, padded);
      taps_.outside &= all;
      taps_.unsafe &= all;
      if (taps_.outside != all) sample_(taps_, in_.data, in_.strides.row_bytes, padded, out);
    }
    edges_.mend(y, x, taps_.outside, taps_.unsafe, out);
  }

  template <bool kNearEdge, bool kBlend>
  HWY_INLINE void locate(int64_t y, int64_t x, int64_t count) {
    Positions positions{xs_.data(), ys_.data()};
    if (columns_ != nullptr) {
      positions = {columns_ + x, columns_ + map_.table_width + x, rows_[2 * y], rows_[2 * y + 1]};
    } else {
      project_run<kNearEdge>(y, x, count);
    }
    find_taps<kNearEdge, kBlend>(positions, count);
  }

  template <bool kNearEdge>
  HWY_NOINLINE void project_run(int64_t y, int64_t x, int64_t count) {
    const Doubles unit = wide_splat<double>(1 << map_.shift);
    if (!kNearEdge && divides(map_) && project_by_reciprocals(y, x, count, unit)) return;
    Narrower put_x(xs_);
    Narrower put_y(ys_);
    project<kNearEdge>(map_, y, x, count, [&](int64_t i, Doubles at_x, Doubles at_y) HWY_ATTR {
      put_x(i, hn::Mul(at_x, unit));
      put_y(i, hn::Mul(at_y, unit));
    });
  }

  /// One division serves both coordinates, where two would take most of the time on Intel. The
  /// results are below 2^31, and so within 2^-19 of the exact ones. Returns false if any is near
  /// enough to a whole number for that to matter.
  HWY_INLINE bool project_by_reciprocals(int64_t y, int64_t x, int64_t count, Doubles unit) {
    constexpr double kMargin = 0x1p-16;
    Wide<uint32_t> least = wide_splat(~0U);
    Narrower put_x(xs_);
    Narrower put_y(ys_);
    const auto watched = [&](Doubles position) HWY_ATTR {
      // This leaves 20 bits of the fraction in the lowest bits.
      const Doubles fixed = hn::Add(position, wide_splat(0x1p32 + kMargin));
      least = hn::Min(least, hn::ShiftLeft<12>(as<uint32_t>(fixed)));
      return position;
    };
    transform_run(map_, y, x, count,
                  [&](int64_t i, Doubles at_x, Doubles at_y, Doubles w) HWY_ATTR {
                    const Doubles scale = hn::Div(unit, w);
                    put_x(i, watched(hn::Mul(at_x, scale)));
                    put_y(i, watched(hn::Mul(at_y, scale)));
                  });
    // Only the low half of each double counts.
    const auto low_halves = hn::Or(least, as<uint32_t>(wide_splat(~uint64_t{0} << 32)));
    return hn::AllFalse(
        WideTag<uint32_t>(),
        hn::Lt(low_halves, wide_splat(static_cast<uint32_t>(2 * kMargin * 0x1p32))));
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

  template <bool kNearEdge, bool kBlend>
  HWY_INLINE void find_taps(const Positions positions, int64_t count) {
    const auto add = [](const int32_t* columns, int32_t row) HWY_ATTR {
      return as<int32_t>(hn::Add(load<uint32_t>(columns), splat<uint32_t>(row)));
    };
    const auto each = [](int64_t value) HWY_ATTR { return splat(static_cast<int32_t>(value)); };
    const Ints pitch = each(in_.strides.row_bytes);
    const Ints pixel_bytes = each(pixel_bytes_);
    if (!kNearEdge && !kBlend && are_halves_) {
      const Ints steps = hn::Or(pixel_bytes, hn::ShiftLeft<16>(pitch));
#pragma GCC unroll 8
      for (int64_t i = 0; i < count; i += kLanes) {
        const Shorts x = as<int16_t>(hn::ShiftRight<16>(add(positions.x + i, positions.row_x)));
        const Shorts y = as<int16_t>(add(positions.y + i, positions.row_y));
        store(dot_pairs(hn::OddEven(y, x), steps), &taps_.offsets[i]);
      }
      return;
    }
    const Ints width = each(map_.in_width);
    const Ints height = each(map_.in_height);
    const Ints last_safe_column = each(safe_columns_ - 1);
    const Ints last_safe_row = each(safe_rows_ - 1);
    const int shift = map_.shift;
    // NOLINTBEGIN(misc-const-correctness): some forms of this function change them.
    uint64_t outside_bits = 0;
    uint64_t unsafe_bits = 0;
    for (int64_t i = 0; i < count; i += kLanes) {
      const Ints at_x = add(positions.x + i, positions.row_x);
      const Ints at_y = add(positions.y + i, positions.row_y);
      Ints x = hn::ShiftRightSame(at_x, shift);
      Ints y = hn::ShiftRightSame(at_y, shift);
      // NOLINTEND(misc-const-correctness)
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
        outside_bits |= bits_of(hn::Not(inside)) << i;
        unsafe_bits |= bits_of(unsafe) << i;
        x = hn::IfThenElseZero(hn::AndNot(unsafe, inside), x);
        y = hn::IfThenElseZero(hn::AndNot(unsafe, inside), y);
      }
      store(hn::Add(hn::Mul(y, pitch), hn::Mul(x, pixel_bytes)), &taps_.offsets[i]);
    }
    if constexpr (kNearEdge) {
      taps_.outside = outside_bits;
      taps_.unsafe = unsafe_bits;
    }
  }

  Taps taps_;
  alignas(64) RunOfInts xs_;
  alignas(64) RunOfInts ys_;
  Edges edges_;
  const SourceMap& map_;
  ImageView in_;
  int64_t pixel_bytes_;
  bool blends_;
  Sample sample_ = nullptr;
  // A load is safe if it starts in one of the first columns, or in one of the first rows.
  int64_t safe_columns_;
  int64_t safe_rows_ = 0;
  bool suits_vectors_;
  bool are_halves_;  // Whether pixels are the upper halves of positions, and the pitch fits a half
                     // too.
  // The map's tables, or null.
  const int32_t* columns_ = nullptr;
  const int32_t* rows_ = nullptr;
  RunOfPixels spare_;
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
