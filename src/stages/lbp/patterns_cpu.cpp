// Finding a tile's patterns. Vectors estimate each sample's margin over the centre, and the few
// that are too near 0 to trust are queued, and settled by the rule.
#include <bit>

#include "core/dispatch.h"
#include "stages/lbp/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/lbp/patterns_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lbp/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using ByteMask = hn::Mask<Tag<uint8_t>>;
constexpr int64_t kPlaneBytes = LbpTile::kRows * LbpTile::kColumns;
constexpr uint32_t kAllLanes = UINT32_MAX >> (32 - kVectorBytes);

HWY_INLINE uint32_t lanes_of(ByteMask mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Tag<uint8_t>(), mask, reinterpret_cast<uint8_t*>(&bits));
  return static_cast<uint32_t>(bits);
}

HWY_INLINE ByteMask at_least(Bytes a, Bytes b) { return hn::Eq(hn::Max(a, b), a); }
HWY_INLINE ByteMask has_top_bit(Bytes v) {
  return hn::RebindMask(Tag<uint8_t>(), hn::Lt(as<int8_t>(v), splat<int8_t>(0)));
}

/// The lanes of the vector at (y, x) in which equal corners may not set scikit-image's bit.
HWY_INLINE uint32_t edge_lanes(const LbpTile& tile, int64_t y, int64_t x) {
  if (tile.comparison != kAsSkimage) return 0;
  if (tile.rect.top + y == 0) return kAllLanes;
  return tile.rect.left + x == 0 ? 1 : 0;
}

/// A third of the vectors of a photograph have a doubt, in no order, so nothing here branches on
/// it.
template <class T>
class Doubts {
 public:
  HWY_INLINE Doubts(const LbpTile& tile, const T* pixels)
      : tile_(tile), pixels_(pixels), first_(reinterpret_cast<Entry*>(tile.queue)), end_(first_) {}

  HWY_INLINE void add(uint32_t lanes, int64_t y, int64_t x, int sample) {
    *end_ = {lanes, static_cast<uint32_t>((y * LbpTile::kColumns + x) * kMostLbpPoints + sample)};
    end_ += lanes != 0 ? 1 : 0;
  }

  /// Comes once the row's planes are stored.
  HWY_INLINE void end_row(int64_t y) {
    constexpr int64_t kMostInRow = LbpTile::kColumns / kVectorBytes * kMostLbpPoints;
    constexpr int64_t kRoom = LbpTile::kQueueBytes / sizeof(Entry);
    static_assert(kRoom >= 2 * kMostInRow);
    if (y + 1 < tile_.rect.height && end_ - first_ < kRoom - kMostInRow) return;
    if (tile_.comparison == kAsSkimage) {
      settle<kAsSkimage>(tile_, pixels_, first_, end_);
    } else if (tile_.comparison == kExactIntegers) {
      settle<kExactIntegers>(tile_, pixels_, first_, end_);
    } else {
      settle<kExactFloats>(tile_, pixels_, first_, end_);
    }
    end_ = first_;
  }

 private:
  struct Entry {
    uint32_t lanes;
    uint32_t place;
  };

  /// It has a copy of the tile, which a store to the planes cannot be thought to change.
  template <int kComparison>
  HWY_NOINLINE static void settle(const LbpTile tile, const T* pixels, Entry* entry,
                                  const Entry* end) {
    const LbpSample* const samples = tile.circle.samples.data();
    while (entry < end) {
      const uint32_t i = entry->place % kMostLbpPoints;
      const uint32_t place = entry->place / kMostLbpPoints + std::countr_zero(entry->lanes);
      entry->lanes &= entry->lanes - 1;
      entry += entry->lanes == 0 ? 1 : 0;

      const int64_t y = place / LbpTile::kColumns;
      const int64_t x = place % LbpTile::kColumns;
      const LbpSample& sample = samples[i];
      const T* const pixel = pixels + y * tile.pitch + x;
      const T* const above = pixel + tile.anchors[i];
      const T* const below = above + sample.down * tile.pitch;
      const Corners at{{static_cast<float>(above[0]), static_cast<float>(above[sample.right]),
                        static_cast<float>(below[0]), static_cast<float>(below[sample.right])}};
      const uint32_t bit =
          is_set(&sample, at, pixel[tile.centre], static_cast<int>(tile.rect.top + y),
                 static_cast<int>(tile.rect.left + x), kComparison);
      uint8_t& bits = tile.planes[i / 8 * kPlaneBytes + place];
      bits = (bits & ~(1U << i % 8)) | bit << i % 8;
    }
  }

  const LbpTile& tile_;
  const T* pixels_;
  Entry* first_;
  Entry* end_;
};

/// Fills the planes for the vector at (y, x). `is_set(i)` estimates sample i.
template <class IsSet>
HWY_INLINE void store_planes(uint8_t* to, int points, const IsSet& is_set) {
  for (int first = 0; first < points; first += 8, to += kPlaneBytes) {
    Bytes bits = splat<uint8_t>(0);
    for (int i = std::min(first + 8, points); i-- > first;) {
      bits = hn::Sub(hn::Add(bits, bits), hn::VecFromMask(Tag<uint8_t>(), is_set(i)));
    }
    store(bits, to);
  }
}

/// A vector of bytes as int16, in the order that `pack` undoes.
struct Halves {
  HWY_INLINE explicit Halves(Bytes v)
      : low(as<int16_t>(hn::InterleaveLower(Tag<uint8_t>(), v, splat<uint8_t>(0)))),
        high(as<int16_t>(hn::InterleaveUpper(Tag<uint8_t>(), v, splat<uint8_t>(0)))) {}
  HWY_INLINE Halves(Bytes v, const Halves& less) : Halves(v) {
    low = hn::Sub(low, less.low);
    high = hn::Sub(high, less.high);
  }
  Shorts low;
  Shorts high;
};

/// Eight points at a radius of 1. A diagonal sample's margin has the sign of d + 0.414207 e, where
/// d is its corner less the centre, and e is the same for the two sides beside it, added. No
/// quotient of such numbers lies between that and 27146 / 65536, so only d = e = 0 is a tie.
template <bool kHasDoubts>
void nearest_eight(const LbpTile& tile) {
  const auto* const pixels = reinterpret_cast<const uint8_t*>(tile.pixels);
  const int64_t pitch = tile.pitch;
  const int64_t width = tile.rect.width;
  Doubts<uint8_t> doubts(tile, pixels);
  for (int64_t y = 0; y < tile.rect.height; ++y) {
    const uint8_t* const row = pixels + tile.centre + y * pitch;
    uint8_t* const to = tile.planes + y * LbpTile::kColumns;
    const uint32_t edge_row = edge_lanes(tile, y, 1);
    uint32_t edge = edge_lanes(tile, y, 0);
    for (int64_t x = 0; x < width; x += kVectorBytes, edge = edge_row) {
      const Bytes centre = load<uint8_t>(row + x);
      const Halves wide(centre);
      // Their top bits are the samples'.
      const Halves lowered = [&]() HWY_ATTR {
        Halves halves = wide;
        halves.low = hn::Sub(halves.low, splat<int16_t>(128));
        halves.high = hn::Sub(halves.high, splat<int16_t>(128));
        return halves;
      }();
      const std::array<int64_t, 4> sides{1, -pitch, -1, pitch};
      Bytes bits = splat<uint8_t>(0);
      Bytes after = load<uint8_t>(row + x + 1);
      Halves after_wide(after, wide);
#pragma GCC unroll 4
      for (int k = 3; k >= 0; --k) {
        const Bytes before = load<uint8_t>(row + x + sides[k]);
        const Bytes corner = load<uint8_t>(row + x + sides[k] + sides[(k + 1) % 4]);
        const Halves before_wide(before, wide);
        const Halves d(corner, lowered);
        const auto margin = [](Shorts a, Shorts b, Shorts diagonal) HWY_ATTR {
          return hn::Add(diagonal, hn::MulHigh(hn::Add(a, b), splat<int16_t>(27146)));
        };
        const Bytes margins = pack(margin(before_wide.low, after_wide.low, d.low),
                                   margin(before_wide.high, after_wide.high, d.high));
        bits = hn::Or(bits, hn::IfThenElseZero(has_top_bit(margins), splat<uint8_t>(2 << 2 * k)));
        bits =
            hn::Or(bits, hn::IfThenElseZero(at_least(before, centre), splat<uint8_t>(1 << 2 * k)));
        if constexpr (kHasDoubts) {
          const Bytes sum = hn::Sub(hn::Add(before, after), centre);
          const uint32_t ties = lanes_of(hn::And(hn::Eq(corner, centre), hn::Eq(sum, centre)));
          doubts.add(ties & (~lanes_of(hn::Eq(before, centre)) | edge), y, x, 2 * k + 1);
        }
        after = before;
        after_wide = before_wide;
      }
      store(bits, to + x);
    }
    if constexpr (kHasDoubts) doubts.end_row(y);
  }
}

/// For each value, stores it and the next as a pair of int16, and the least size of a quarter of an
/// estimate that can be trusted if the value is a sample's first corner. Four equal corners give 0.
void prepare_bytes(const LbpTile& tile) {
  const auto* const pixels = reinterpret_cast<const uint8_t*>(tile.pixels);
  auto* const pairs = reinterpret_cast<int32_t*>(tile.words);
  uint8_t* const limits = tile.limits;
  const int64_t pitch = tile.pitch;
  for (int64_t i = 0, end = tile.values + pitch; i < end; i += kVectorBytes) {
    for (int64_t k = i; k < i + kVectorBytes; k += kLanes) {
      store(hn::Or(load_as_ints<uint8_t>(pixels + k),
                   hn::ShiftLeft<16>(load_as_ints<uint8_t>(pixels + k + 1))),
            pairs + k);
    }
    const Bytes a = load<uint8_t>(pixels + i);
    const Bytes b = load<uint8_t>(pixels + i + 1);
    const Bytes c = load<uint8_t>(pixels + i + pitch);
    const Bytes d = load<uint8_t>(pixels + i + pitch + 1);
    const Bytes spread =
        hn::Sub(hn::Max(hn::Max(a, b), hn::Max(c, d)), hn::Min(hn::Min(a, b), hn::Min(c, d)));
    store(hn::IfThenZeroElse(hn::Eq(spread, splat<uint8_t>(0)),
                             hn::Add(hn::ShiftRight<2>(spread), splat<uint8_t>(2))),
          limits + i);
  }
}

void any_of_bytes(const LbpTile& tile) {
  struct Probe {
    int64_t anchor;
    std::array<int32_t, 2> weights;
    bool is_whole;
    bool has_doubts;
  };
  std::array<Probe, kMostLbpPoints> probes;
  const int points = tile.circle.points;
  for (int i = 0; i < points; ++i) {
    const LbpSample& sample = tile.circle.samples[i];
    const ShortWeights& weights = tile.circle.short_weights[i];
    probes[i] = {tile.anchors[i], std::bit_cast<std::array<int32_t, 2>>(weights.values),
                 sample.down == 0 && sample.right == 0,
                 weights.is_rounded || tile.comparison == kAsSkimage};
  }
  prepare_bytes(tile);
  const auto* const pixels = reinterpret_cast<const uint8_t*>(tile.pixels);
  const auto* const pairs = reinterpret_cast<const int32_t*>(tile.words);
  const uint8_t* const limits = tile.limits;
  const int64_t pitch = tile.pitch;
  Doubts<uint8_t> doubts(tile, pixels);
  for (int64_t y = 0; y < tile.rect.height; ++y) {
    for (int64_t x = 0; x < tile.rect.width; x += kVectorBytes) {
      const int64_t at = y * pitch + x;
      const Bytes centre = load<uint8_t>(pixels + tile.centre + at);
      // With these taken off, a quarter of an estimate has 128 for its zero.
      Four<Ints> offsets;
      for (int64_t k = 0; k < 4; ++k) {
        offsets[k] = hn::Sub(dot_pairs(load<int32_t>(pairs + tile.centre + at + k * kLanes),
                                       splat<int32_t>(ShortWeights::kTotal)),
                             splat<int32_t>(4 * 128));
      }
      const uint32_t edge = edge_lanes(tile, y, x);
      store_planes(tile.planes + y * LbpTile::kColumns + x, points, [&](int i) HWY_ATTR {
        const Probe& probe = probes[i];
        const int64_t corner = probe.anchor + at;
        if (probe.is_whole) return at_least(load<uint8_t>(pixels + corner), centre);
        const auto quarter = [&](int64_t k) HWY_ATTR {
          const int32_t* const above = pairs + corner + k * kLanes;
          const Ints sum =
              hn::Add(dot_pairs(load<int32_t>(above), splat(probe.weights[0])),
                      dot_pairs(load<int32_t>(above + pitch), splat(probe.weights[1])));
          return hn::ShiftRight<2>(hn::Sub(sum, offsets[k]));
        };
        const Bytes margins = pack_in_order(quarter(0), quarter(1), quarter(2), quarter(3));
        if (probe.has_doubts) {
          const Bytes sizes =
              as<uint8_t>(hn::Abs(as<int8_t>(hn::Xor(margins, splat<uint8_t>(128)))));
          uint32_t lanes = lanes_of(at_least(sizes, load<uint8_t>(limits + corner))) ^ kAllLanes;
          if (edge != 0) lanes |= edge & lanes_of(hn::Eq(sizes, splat<uint8_t>(0)));
          doubts.add(lanes, y, x, i);
        }
        return has_top_bit(margins);
      });
    }
    doubts.end_row(y);
  }
}

/// 255 where the bit is set, 0 where it is clear, and 128 or 129 in doubt or for equal corners.
HWY_INLINE Ints verdicts(const LbpSample& sample, const float* above, const float* below,
                         Floats centre) {
  const Floats a = hn::Sub(load<float>(above), centre);
  Floats estimate = a;
  Floats size = hn::Abs(a);
  if (sample.down + sample.right > 0) {
    const Floats b = hn::Sub(load<float>(above + sample.right), centre);
    const Floats c = hn::Sub(load<float>(below), centre);
    const Floats d = hn::Sub(load<float>(below + sample.right), centre);
    estimate =
        hn::Add(hn::Add(hn::Mul(a, splat(sample.shares[0])), hn::Mul(b, splat(sample.shares[1]))),
                hn::Add(hn::Mul(c, splat(sample.shares[2])), hn::Mul(d, splat(sample.shares[3]))));
    size = hn::Add(hn::Add(size, hn::Abs(b)), hn::Add(hn::Abs(c), hn::Abs(d)));
  }
  const Floats limit = hn::Add(hn::Mul(size, splat(LBP_DOUBTFUL_SHARE)), splat(LBP_DOUBTFUL_FLOOR));
  const auto where = [](auto mask) HWY_ATTR { return hn::RebindMask(Tag<int32_t>(), mask); };
  const Ints sure = hn::IfThenElseZero(where(hn::Gt(estimate, splat(0.0F))), splat(255));
  const Ints unsure = hn::IfThenElse(where(hn::Eq(size, splat(0.0F))), splat(129), splat(128));
  return hn::IfThenElse(where(hn::Gt(hn::Abs(estimate), limit)), sure, unsure);
}

void any_of_floats(const LbpTile& tile) {
  const float* const pixels = floats_of(tile);
  Doubts<float> doubts(tile, pixels);
  for (int64_t y = 0; y < tile.rect.height; ++y) {
    for (int64_t x = 0; x < tile.rect.width; x += kVectorBytes) {
      const float* const at = pixels + y * tile.pitch + x;
      Four<Floats> centres;
      for (int64_t k = 0; k < 4; ++k) centres[k] = load<float>(at + tile.centre + k * kLanes);
      const uint32_t edge = edge_lanes(tile, y, x);
      store_planes(tile.planes + y * LbpTile::kColumns + x, tile.circle.points,
                   [&](int i) HWY_ATTR {
                     const LbpSample& sample = tile.circle.samples[i];
                     const auto part = [&](int64_t k) HWY_ATTR {
                       const float* const above = at + tile.anchors[i] + k * kLanes;
                       return verdicts(sample, above, above + sample.down * tile.pitch, centres[k]);
                     };
                     const Bytes all = pack_in_order(part(0), part(1), part(2), part(3));
                     doubts.add(lanes_of(hn::Eq(all, splat<uint8_t>(128))) |
                                    (edge & lanes_of(hn::Eq(all, splat<uint8_t>(129)))),
                                y, x, i);
                     return has_top_bit(all);
                   });
    }
    doubts.end_row(y);
  }
}

void patterns(const LbpTile& tile) {
  if (tile.dtype != DType::kUint8) {
    any_of_floats(tile);
  } else if (tile.circle.scale != LbpScale{8, 1}) {
    any_of_bytes(tile);
  } else {
    tile.comparison == kAsSkimage ? nearest_eight<true>(tile) : nearest_eight<false>(tile);
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void find_patterns(const LbpTile& tile) { PIXLANE_KERNEL(patterns)(tile); }

}  // namespace pixlane::detail
#endif
