// The median of large windows on the CPU, for one channel of one tile at a time.
//
// Bytes are levels already. Wider values are sorted, and shared out evenly among the levels. The
// histograms then give the median's level, and a search of that level's members gives the median.
// So no image makes the search long.
//
// There are 256 levels, as there are bytes. The counts would overflow for a window with a side over
// 255, so by_ranks.cpp takes those.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "core/buffer.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/rank/histogram_cpu.h"
#include "stages/rank/keys.h"
#include "stages/rank/median.h"

namespace pixlane::detail {
namespace {

/// Calls `use(i, fetch(i))` for each i below `count`, but fetches several before it uses any, so
/// that loads need not wait to learn where a store goes. That took a fifth off large windows' time.
template <class Fetch, class Use>
[[gnu::always_inline]] inline void fetch_ahead(int64_t count, Fetch fetch, Use use) {
  constexpr int64_t kAhead = 8;
  int64_t i = 0;
  for (; i + kAhead <= count; i += kAhead) {
    std::array<decltype(fetch(i)), kAhead> fetched;
#pragma GCC unroll 8
    for (int64_t k = 0; k < kAhead; ++k) fetched[k] = fetch(i + k);
#pragma GCC unroll 8
    for (int64_t k = 0; k < kAhead; ++k) use(i + k, fetched[k]);
  }
  for (; i < count; ++i) use(i, fetch(i));
}

/// A value of a tile.
struct Entry {
  uint32_t key;
  uint16_t row;
  uint16_t column;
};

/// Sorts by digits, and only by those in which the keys differ. Returns where the result is.
const Entry* sort_entries(Entry* entries, Entry* spare, int64_t count) {
  constexpr int kMostBits = 11;
  uint32_t least = ~0U;
  uint32_t most = 0;
  for (const Entry& entry : std::span(entries, count)) {
    least = std::min(least, entry.key);
    most = std::max(most, entry.key);
  }
  const auto bits = static_cast<int>(std::bit_width(most - least));
  const int digit_bits = divide_up(bits, std::max(divide_up(bits, kMostBits), 1));
  const uint32_t digits = 1U << digit_bits;
  std::array<uint32_t, 1 << kMostBits> starts;
  constexpr int64_t kRun = 256;
  std::array<uint32_t, kRun> places;
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const auto digit_of = [=](int64_t i) {
      return (entries[i].key - least) >> shift & (digits - 1);
    };
    std::fill_n(starts.begin(), digits, 0);
    fetch_ahead(count, digit_of, [&](int64_t /*i*/, uint32_t digit) { ++starts[digit]; });
    std::exclusive_scan(starts.begin(), starts.begin() + digits, starts.begin(), 0U);
    for (int64_t first = 0; first < count; first += kRun) {
      const int64_t run = std::min(kRun, count - first);
      fetch_ahead(
          run, [=](int64_t i) { return digit_of(first + i); },
          [&](int64_t i, uint32_t digit) { places[i] = starts[digit]++; });
      fetch_ahead(
          run, [&](int64_t i) { return places[i]; },
          [=](int64_t i, uint32_t place) { spare[place] = entries[first + i]; });
    }
    std::swap(entries, spare);
  }
  return entries;
}

template <class T>
class ByHistograms final : public MedianMethod {
 public:
  /// Larger tiles repeat less of their halo, but leave the cache and have longer searches. These
  /// were near the best of those tried, from 32 by 64 to 256 by 256, for windows of 15 to 255.
  explicit ByHistograms(const WindowStage& stage)
      : stage_(stage),
        halo_rows_(stage.window().height - 1),
        halo_columns_(stage.window().width - 1),
        tile_rows_(std::min<int64_t>({halo_rows_ + 34, 256, stage.output().height})),
        tile_columns_(std::min(kSorts ? std::max<int64_t>(halo_columns_, 112) : kWidestTile,
                               stage.output().width)) {
    const int64_t columns = tile_columns_ + halo_columns_;
    const int64_t values = round_up((tile_rows_ + halo_rows_) * columns, kMembersAtOnce);
    const auto take = [&](int64_t bytes) {
      return std::exchange(bytes_, bytes_ + round_up(bytes, Buffer::kAlignment));
    };
    row_at_ = take(columns * stage.input().pixel_bytes());
    counts_at_ = take(columns * kCountBytesPerColumn);
    levels_at_ = take(values);
    for (int64_t& at : entries_at_) at = take(kSorts ? values * int64_t{sizeof(Entry)} : 0);
  }

  [[nodiscard]] int64_t scratch_bytes() const override { return bytes_; }
  [[nodiscard]] int64_t tile_rows() const override { return tile_rows_; }

  void run(const WindowStage::Rows& rows, int64_t top, const MutableImageView& out,
           std::byte* scratch) const override {
    const Shape& shape = out.shape;
    const int64_t down = divide_up(shape.height, divide_up(shape.height, tile_rows_));
    const int64_t across = divide_up(shape.width, divide_up(shape.width, tile_columns_));
    for (int64_t y = 0; y < shape.height; y += down) {
      for (int64_t x = 0; x < shape.width; x += across) {
        InterruptScope::poll();
        const Rect rect{y, x, std::min(down, shape.height - y), std::min(across, shape.width - x)};
        for (int c = 0; c < shape.channels; ++c) {
          run_tile({rows, top + y, x, c, scratch}, plane_of(cut_view(out, {rect}), c));
        }
      }
    }
  }

 private:
  static constexpr bool kSorts = sizeof(T) > 1;

  struct Source {
    const WindowStage::Rows& rows;
    int64_t top;
    int64_t left;
    int channel;
    std::byte* scratch;

    template <class Kind>
    [[nodiscard]] Kind* scratch_at(int64_t offset) const {
      return reinterpret_cast<Kind*>(scratch + offset);
    }
  };

  /// Calls `take(y, x, value)` for what the windows reach.
  template <class Take>
  void gather(const Source& source, int64_t height, int64_t width, Take take) const {
    const T* const row = source.template scratch_at<T>(row_at_) + source.channel;
    for (int64_t y = 0; y < height; ++y) {
      stage_.extend(source.rows[source.top + y], source.left, width, source.scratch + row_at_);
      with_channels(stage_.input().channels, [=](auto channels) {
        for (int64_t x = 0; x < width; ++x) take(y, x, row[x * channels]);
      });
    }
  }

  void run_tile(const Source& source, const MutableImageView& out) const {
    const LevelTile tile{source.template scratch_at<uint8_t>(levels_at_),
                         source.template scratch_at<uint8_t>(counts_at_),
                         out.shape.width + halo_columns_, halo_rows_ + 1, halo_columns_ + 1};
    if constexpr (kSorts) {
      run_sorted(source, tile, out);
    } else {
      run_bytes(source, tile, out);
    }
  }

  void run_bytes(const Source& source, const LevelTile& tile, const MutableImageView& out) const {
    gather(source, out.shape.height + halo_rows_, tile.columns,
           [tile](int64_t y, int64_t x, T value) { tile.levels[y * tile.columns + x] = value; });
    std::array<uint8_t, kWidestTile> found;
    std::array<uint16_t, kWidestTile> before;
    for (int64_t y = 0; y < out.shape.height; ++y) {
      find_levels(tile, y, found.data(), before.data());
      store_row(out, y, [&](int64_t x) { return found[x]; });
    }
  }

  void run_sorted(const Source& source, const LevelTile& tile, const MutableImageView& out) const {
    const int64_t height = out.shape.height + halo_rows_;
    const int64_t width = tile.columns;
    auto* const entries = source.template scratch_at<Entry>(entries_at_[0]);
    auto* const spare = source.template scratch_at<Entry>(entries_at_[1]);
    gather(source, height, width, [=](int64_t y, int64_t x, T value) {
      entries[y * width + x] = {key_of(value), static_cast<uint16_t>(y), static_cast<uint16_t>(x)};
    });
    const Entry* const sorted = sort_entries(entries, spare, height * width);
    const Members members =
        share_out(sorted, height, width, tile.levels,
                  reinterpret_cast<uint16_t*>(sorted == entries ? spare : entries));
    std::array<uint8_t, kWidestTile> found;
    std::array<uint16_t, kWidestTile> before;
    std::array<uint32_t, kWidestTile> numbers;
    for (int64_t y = 0; y < out.shape.height; ++y) {
      find_levels(tile, y, found.data(), before.data());
      find_members(tile, members, y, found.data(), before.data(), numbers.data());
      store_row(out, y, [&](int64_t x) { return value_of_key<T>(sorted[numbers[x]].key); });
    }
  }

  template <class Value>
  void store_row(const MutableImageView& out, int64_t y, Value value) const {
    T* const to = reinterpret_cast<T*>(out.at(y));
    const int64_t width = out.shape.width;
    with_channels(stage_.input().channels, [=](auto channels) {
      for (int64_t x = 0; x < width; ++x) to[x * channels] = value(x);
    });
  }

  /// Fills `levels`, and makes the members in `room`. What follows the last member may be read, but
  /// every search has its answer by then.
  static Members share_out(const Entry* sorted, int64_t height, int64_t width, uint8_t* levels,
                           uint16_t* room) {
    const int64_t count = height * width;
    const int64_t per_level = round_up(divide_up(count, kLevels), kMembersAtOnce);
    uint16_t* const rows = room;
    uint16_t* const columns = room + round_up(count, kMembersAtOnce);
    for (int64_t i = 0; i < count; ++i) {
      rows[i] = sorted[i].row;
      columns[i] = sorted[i].column;
    }
    for (int64_t first = 0, level = 0; first < count; first += per_level, ++level) {
      fetch_ahead(
          std::min(per_level, count - first),
          [=](int64_t i) { return rows[first + i] * width + columns[first + i]; },
          [=](int64_t /*i*/, int64_t place) { levels[place] = static_cast<uint8_t>(level); });
    }
    return {rows, columns, per_level};
  }

  const WindowStage& stage_;
  int64_t halo_rows_;
  int64_t halo_columns_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  // The scratch's size, and its parts' offsets.
  int64_t bytes_ = 0;
  int64_t row_at_;
  int64_t counts_at_;
  int64_t levels_at_;
  std::array<int64_t, 2> entries_at_{};
};

}  // namespace

std::unique_ptr<MedianMethod> median_by_histograms(const WindowStage& stage) {
  return with_type(stage.input().dtype, [&]<class T>(T) -> std::unique_ptr<MedianMethod> {
    return std::make_unique<ByHistograms<T>>(stage);
  });
}

}  // namespace pixlane::detail
