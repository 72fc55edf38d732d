// Finding a tile's patterns. Vectors estimate each sample's margin over the centre, and the few
// that are too near 0 to trust are noted, and settled by the rule.
//
// Each estimate has a bound on its error, and the rule is applied where the estimate is within that
// bound of a tie. That is under one sample in a hundred. They are noted without a branch, and
// settled at the end of the row. Bytes are estimated with 15-bit weights, whose error is at most
// the spread of the four corners, so flat areas are never in doubt.
#include <bit>

#include "core/dispatch.h"
#include "core/numbers.h"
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

/// Which lanes of one row's vectors are in doubt. On a photograph up to a third of them have one,
/// in no order, so each vector has a fixed place for them and noting them takes no branch.
template <class T>
class NearTies {
 public:
  /// Only one sample in 2^`skip_log2` can be in doubt: the last of them.
  HWY_INLINE NearTies(const LbpTile& tile, const T* pixels, int skip_log2 = 0)
      : tile_(tile),
        pixels_(pixels),
        skip_log2_(skip_log2),
        slots_log2_(static_cast<int>(std::bit_width(tile.circle.samples.size() - 1)) - skip_log2),
        count_(divide_up(tile.rect.width, kVectorBytes) << slots_log2_) {
    std::fill_n(lanes_.begin(), round_up(count_, kVectorBytes), 0);
  }

  /// The places for the lanes of the vector at `x`, one for each sample that can be in doubt.
  HWY_INLINE uint32_t* of(int64_t x) { return &lanes_[x / kVectorBytes << slots_log2_]; }

  /// Corrects the row's planes.
  HWY_INLINE void settle(int64_t y) const {
    if (tile_.comparison == kAsSkimage) {
      settle_as<kAsSkimage>(y);
    } else if (tile_.comparison == kExactIntegers) {
      settle_as<kExactIntegers>(y);
    } else {
      settle_as<kExactFloats>(y);
    }
  }

 private:
  /// A bit for each of 64 slots that has a lane.
  [[nodiscard]] HWY_INLINE uint64_t used_slots(int64_t first) const {
    uint64_t used = 0;
    for (int64_t i = first; i < std::min(first + 64, count_); i += kVectorBytes) {
      const auto is_empty = [&](int64_t k) HWY_ATTR {
        return hn::IfThenElseZero(hn::Eq(load<int32_t>(&lanes_[i + k * kLanes]), splat(0)),
                                  splat(255));
      };
      const Bytes empty = pack_in_order(is_empty(0), is_empty(1), is_empty(2), is_empty(3));
      used |= uint64_t{lanes_of(has_top_bit(empty)) ^ kAllLanes} << (i - first);
    }
    return used;
  }

  template <int kComparison>
  HWY_NOINLINE void settle_as(int64_t y) const {
    const int64_t pitch = tile_.pitch;
    const T* const row = pixels_ + y * pitch;
    const T* const centres = row + tile_.centre;
    const auto whole_y = static_cast<int>(tile_.rect.top + y);
    const int64_t left = tile_.rect.left;
    for (int64_t first = 0; first < count_; first += 64) {
      for (uint64_t used = used_slots(first); used != 0; used &= used - 1) {
        const int64_t slot = first + std::countr_zero(used);
        const uint32_t i = (((slot & ((1 << slots_log2_) - 1)) + 1) << skip_log2_) - 1;
        const LbpSample& sample = tile_.circle.samples[i];
        const T* const above = row + tile_.anchors[i];
        const T* const below = above + sample.down * pitch;
        uint8_t* const plane = tile_.planes + i / 8 * kPlaneBytes + y * LbpTile::kColumns;
        const int64_t start = (slot >> slots_log2_) * kVectorBytes;
        for (uint32_t lanes = lanes_[slot]; lanes != 0; lanes &= lanes - 1) {
          const int64_t x = start + std::countr_zero(lanes);
          const Corners at{
              {static_cast<float>(above[x]), static_cast<float>(above[x + sample.right]),
               static_cast<float>(below[x]), static_cast<float>(below[x + sample.right])}};
          const uint32_t bit =
              is_set(&sample, at, centres[x], whole_y, static_cast<int>(left + x), kComparison);
          plane[x] = (plane[x] & ~(1U << i % 8)) | bit << i % 8;
        }
      }
    }
  }

  const LbpTile& tile_;
  const T* pixels_;
  int skip_log2_;
  int slots_log2_;
  int64_t count_;
  std::array<uint32_t, LbpTile::kColumns / kVectorBytes * kMostLbpPoints> lanes_;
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
  NearTies<uint8_t> near_ties(tile, pixels, 1);
  for (int64_t y = 0; y < tile.rect.height; ++y) {
    const uint8_t* const row = pixels + tile.centre + y * pitch;
    uint8_t* const to = tile.planes + y * LbpTile::kColumns;
    const uint32_t edge_row = edge_lanes(tile, y, 1);
    uint32_t edge = edge_lanes(tile, y, 0);
    for (int64_t x = 0; x < width; x += kVectorBytes, edge = edge_row) {
      const Bytes centre = load<uint8_t>(row + x);
      [[maybe_unused]] uint32_t* const doubtful = near_ties.of(x);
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
          doubtful[k] = ties & (~lanes_of(hn::Eq(before, centre)) | edge);
        }
        after = before;
        after_wide = before_wide;
      }
      store(bits, to + x);
    }
    if constexpr (kHasDoubts) near_ties.settle(y);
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
  NearTies<uint8_t> near_ties(tile, pixels);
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
      uint32_t* const doubtful = near_ties.of(x);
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
          doubtful[i] = lanes;
        }
        return has_top_bit(margins);
      });
    }
    near_ties.settle(y);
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
  NearTies<float> near_ties(tile, pixels);
  for (int64_t y = 0; y < tile.rect.height; ++y) {
    for (int64_t x = 0; x < tile.rect.width; x += kVectorBytes) {
      const float* const at = pixels + y * tile.pitch + x;
      Four<Floats> centres;
      for (int64_t k = 0; k < 4; ++k) centres[k] = load<float>(at + tile.centre + k * kLanes);
      const uint32_t edge = edge_lanes(tile, y, x);
      uint32_t* const doubtful = near_ties.of(x);
      store_planes(tile.planes + y * LbpTile::kColumns + x, tile.circle.points,
                   [&](int i) HWY_ATTR {
                     const LbpSample& sample = tile.circle.samples[i];
                     const auto part = [&](int64_t k) HWY_ATTR {
                       const float* const above = at + tile.anchors[i] + k * kLanes;
                       return verdicts(sample, above, above + sample.down * tile.pitch, centres[k]);
                     };
                     const Bytes all = pack_in_order(part(0), part(1), part(2), part(3));
                     doubtful[i] = lanes_of(hn::Eq(all, splat<uint8_t>(128))) |
                                   (edge & lanes_of(hn::Eq(all, splat<uint8_t>(129))));
                     return has_top_bit(all);
                   });
    }
    near_ties.settle(y);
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
