// After Perreault and Hébert, "Median filtering in constant time", 2007: each column has a
// histogram in two tiers, and a window's is their sum. Here a count is of the values *below* a bin,
// so that one comparison finds the median's bin.
#include "stages/rank/histogram_cpu.h"

#include <array>
#include <bit>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/rank/histogram_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kBins = 16;
constexpr int64_t kShortLanes = kVectorBytes / 2;
using Words = Vector<uint16_t>;

/// What a value adds to the counts, for each bin.
alignas(64) constexpr auto kSteps = [] {
  std::array<uint8_t, kBins * kBins> steps{};
  for (int i = 0; i < kBins * kBins; ++i) steps[i] = i % kBins > i / kBins ? 1 : 0;
  return steps;
}();

/// The counts of a tile's columns. Those of one tier and bin are together.
class Columns {
 public:
  explicit Columns(const LevelTile& tile) : counts_(tile.counts), pitch_(tile.columns * kBins) {}

  [[nodiscard]] uint8_t* coarse(int64_t x) const { return counts_ + x * kBins; }
  [[nodiscard]] uint8_t* fine(int64_t bin, int64_t x) const {
    return coarse(x) + (bin + 1) * pitch_;
  }

  HWY_INLINE void add(int64_t x, size_t level) const {
    put(hn::Add(get(coarse(x)), step(level / kBins)), coarse(x));
    uint8_t* const counts = fine(static_cast<int64_t>(level / kBins), x);
    put(hn::Add(get(counts), step(level % kBins)), counts);
  }

  HWY_INLINE void remove(int64_t x, size_t level) const {
    put(hn::Sub(get(coarse(x)), step(level / kBins)), coarse(x));
    uint8_t* const counts = fine(static_cast<int64_t>(level / kBins), x);
    put(hn::Sub(get(counts), step(level % kBins)), counts);
  }

 private:
  using Block = hn::Full128<uint8_t>;
  static HWY_INLINE hn::Vec<Block> get(const uint8_t* from) { return hn::Load(Block(), from); }
  static HWY_INLINE void put(hn::Vec<Block> v, uint8_t* to) { hn::Store(v, Block(), to); }
  static HWY_INLINE hn::Vec<Block> step(size_t bin) { return get(&kSteps[bin * kBins]); }

  uint8_t* counts_;
  int64_t pitch_;
};

/// The counts of a window. They may wrap, since only their distances from the median's rank are
/// read, and those fit an int16.
struct Sums {
  static constexpr int64_t kParts = kBins / kShortLanes;

  static HWY_INLINE Sums all(uint16_t value) {
    Sums sums;
    for (Words& part : sums.parts) part = splat(value);
    return sums;
  }

  static HWY_INLINE Sums of(const uint8_t* column) {
    Sums sums;
    for (int64_t i = 0; i < kParts; ++i) {
      const hn::Rebind<uint8_t, Tag<uint16_t>> narrow;
      sums.parts[i] = hn::PromoteTo(Tag<uint16_t>(), hn::LoadU(narrow, column + i * kShortLanes));
    }
    return sums;
  }

  /// Of an odd number of columns.
  static HWY_INLINE Sums of(const uint8_t* first, int64_t count) {
    Sums sums = of(first);
    for (int64_t x = 1; x < count; x += 2) {
      sums = sums + (of(first + x * kBins) + of(first + (x + 1) * kBins));
    }
    return sums;
  }

  HWY_INLINE Sums operator+(Sums other) const {
    for (int64_t i = 0; i < kParts; ++i) other.parts[i] = hn::Add(parts[i], other.parts[i]);
    return other;
  }

  HWY_INLINE Sums operator-(Sums other) const {
    for (int64_t i = 0; i < kParts; ++i) other.parts[i] = hn::Sub(parts[i], other.parts[i]);
    return other;
  }

  /// Returns the last bin whose count is negative, and that count.
  [[nodiscard]] HWY_INLINE size_t last_negative(uint16_t& count) const {
    alignas(32) std::array<uint16_t, kBins> counts;
    size_t bytes = 0;
    for (int64_t i = 0; i < kParts; ++i) {
      store(parts[i], &counts[i * kShortLanes]);
      const Bytes signs = as<uint8_t>(hn::ShiftRight<15>(as<int16_t>(parts[i])));
      bytes += hn::CountTrue(Tag<uint8_t>(), hn::MaskFromVec(signs));
    }
    count = counts[bytes / 2 - 1];
    return bytes / 2 - 1;
  }

  Words parts[kParts];  // NOLINT(modernize-avoid-c-arrays)
};

void move_down(const LevelTile& tile, int64_t y) {
  const Columns columns(tile);
  const int64_t count = tile.columns;
  if (y == 0) {
    std::memset(tile.counts, 0, count * kCountBytesPerColumn);
    for (int64_t i = 0; i < tile.window_height; ++i) {
      const uint8_t* const row = tile.levels + i * count;
      for (int64_t x = 0; x < count; ++x) columns.add(x, row[x]);
    }
    return;
  }
  const uint8_t* const leaving = tile.levels + (y - 1) * count;
  const uint8_t* const coming = leaving + tile.window_height * count;
  for (int64_t x = 0; x < count; ++x) columns.remove(x, leaving[x]);
  for (int64_t x = 0; x < count; ++x) columns.add(x, coming[x]);
}

void levels_of_row(const LevelTile& tile, int64_t y, uint8_t* levels, uint16_t* before) {
  move_down(tile, y);
  const Columns columns(tile);
  const int64_t width = tile.window_width;
  const int64_t results = tile.results();

  // The coarse bins come first, so that the branches on them below need not wait.
  const auto start = static_cast<uint16_t>(~(tile.window_height * width / 2));
  Sums sums = Sums::all(start) + Sums::of(columns.coarse(0), width);
  for (int64_t x = 0;; ++x) {
    levels[x] = static_cast<uint8_t>(sums.last_negative(before[x]));
    if (x + 1 == results) break;
    sums = sums + (Sums::of(columns.coarse(x + width)) - Sums::of(columns.coarse(x)));
  }

  // A bin's fine sums stay where they were last needed.
  Sums kept[kBins];  // NOLINT(modernize-avoid-c-arrays)
  std::array<int64_t, kBins> kept_at;
  kept_at.fill(-width);
  for (int64_t x = 0; x < results;) {
    const uint8_t bin = levels[x];
    const uint8_t* const fine = columns.fine(bin, 0);
    const auto move_on_from = [&](int64_t i) HWY_ATTR {
      sums = sums + (Sums::of(fine + (i + width) * kBins) - Sums::of(fine + i * kBins));
    };
    // A narrow window is summed afresh sooner than a branch is mispredicted.
    if (width > 32 && 2 * (x - kept_at[bin]) < width) {
      sums = kept[bin];
      for (int64_t i = kept_at[bin]; i < x; ++i) move_on_from(i);
    } else {
      sums = Sums::of(fine + x * kBins, width);
    }
    for (;;) {
      uint16_t count = 0;
      const size_t part = (sums + Sums::all(before[x])).last_negative(count);
      levels[x] = static_cast<uint8_t>(bin * kBins + part);
      before[x] = static_cast<uint16_t>(~count);
      ++x;
      if (x == results || levels[x] != bin) break;
      move_on_from(x - 1);
    }
    kept[bin] = sums;
    kept_at[bin] = x - 1;
  }
}

/// Where the set bit is that has `below` others below it.
HWY_INLINE int place_of_bit(uint32_t bits, int below) {
#if PIXLANE_X86_256
  return std::countr_zero(_pdep_u32(1U << below, bits));
#else
  for (; below > 0; --below) bits &= bits - 1;
  return std::countr_zero(bits);
#endif
}

void members_of_row(const LevelTile& tile, const Members& given, int64_t y, const uint8_t* levels,
                    const uint16_t* before, uint32_t* numbers) {
  const Members members = given;
  const int64_t results = tile.results();
  const Words last_row = splat(static_cast<uint16_t>(tile.window_height - 1));
  const Words last_column = splat(static_cast<uint16_t>(tile.window_width - 1));
  const Words top = splat(static_cast<uint16_t>(y));
  Words left = splat<uint16_t>(0);
  // Not zero for the members that lie outside the window. Those above or to its left wrap round.
  const auto outside = [&](int64_t i) HWY_ATTR {
    const Words row = hn::Sub(load<uint16_t>(members.rows + i), top);
    const Words column = hn::Sub(load<uint16_t>(members.columns + i), left);
    const Words past =
        hn::Or(hn::SaturatedSub(row, last_row), hn::SaturatedSub(column, last_column));
    return as<int16_t>(hn::Min(past, splat<uint16_t>(1)));
  };
  for (int64_t x = 0; x < results; ++x, left = hn::Add(left, splat<uint16_t>(1))) {
    int skip = before[x];
    for (int64_t first = levels[x] * members.per_level;; first += kMembersAtOnce) {
      uint32_t inside = 0;
      for (int64_t i = 0; i < kMembersAtOnce; i += kVectorBytes) {
        const Bytes flags = pack_in_order(outside(first + i), outside(first + i + kShortLanes));
        uint64_t bits = 0;
        hn::StoreMaskBits(Tag<uint8_t>(), hn::Eq(flags, splat<uint8_t>(0)),
                          reinterpret_cast<uint8_t*>(&bits));
        inside |= static_cast<uint32_t>(bits) << i;
      }
      const auto count = static_cast<int>(hwy::PopCount(inside));
      if (skip < count) {
        numbers[x] = static_cast<uint32_t>(first + place_of_bit(inside, skip));
        break;
      }
      skip -= count;
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void find_levels(const LevelTile& tile, int64_t y, uint8_t* levels, uint16_t* before) {
  PIXLANE_KERNEL(levels_of_row)(tile, y, levels, before);
}

void find_members(const LevelTile& tile, const Members& members, int64_t y, const uint8_t* levels,
                  const uint16_t* before, uint32_t* numbers) {
  PIXLANE_KERNEL(members_of_row)(tile, members, y, levels, before, numbers);
}

}  // namespace pixlane::detail
#endif
