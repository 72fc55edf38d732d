// Networks of minima and maxima that find the medians of several windows, one below the other, and
// share what those have in common. After Adams, "Fast median filters using separable sorting
// networks", 2021. The compiler builds the smallest ones, and the rest are built for each stage.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace pixlane::detail {

/// A value has a number, its *wire*. The first wires are the input, row by row.
struct Swap {
  int a;
  int b;
  int low;
  int high;
};

class Network {
 public:
  using Wires = std::vector<int>;

  /// For `rows` windows. The input has `rows + height - 1` rows of `width`.
  constexpr Network(int height, int width, int rows)
      : height_(height), width_(width), inputs_((rows + height - 1) * width), wires_(inputs_) {
    solve(0, rows, {}, 0, 0, height * width / 2);
  }

  [[nodiscard]] constexpr int inputs() const { return inputs_; }
  [[nodiscard]] constexpr int wires() const { return wires_; }
  /// In order. Each wire is made once, and some are never used.
  [[nodiscard]] constexpr const std::vector<Swap>& swaps() const { return swaps_; }
  [[nodiscard]] constexpr const Wires& medians() const { return medians_; }

 private:
  struct Block {
    int begin;
    int end;
    Wires sorted;
  };

  /// Finds the medians of `count` windows from row `first`. Each is number `rank` among `kept`,
  /// which is what is left of the rows [top, bottom), and the window's other rows.
  constexpr void solve(int first, int count, Wires kept, int top, int bottom, int rank) {
    const int common_top = first + count - 1;
    const int common_bottom = first + height_;
    if (common_top < common_bottom) {
      if (kept.empty()) top = bottom = common_top;
      kept = merge(kept, sorted_rows(common_top, top));
      kept = merge(kept, sorted_rows(bottom, common_bottom));
      top = common_top;
      bottom = common_bottom;
      // The rows still to come can move the median down by no more than their values.
      const int lowest = std::max(rank - (count - 1) * width_, 0);
      kept = Wires(kept.begin() + lowest, kept.begin() + std::min(rank + 1, size_of(kept)));
      rank -= lowest;
    }
    if (count == 1) {
      medians_.push_back(kept[0]);
      return;
    }
    solve(first, count / 2, kept, top, bottom, rank);
    solve(first + count / 2, count - count / 2, kept, top, bottom, rank);
  }

  /// Rows are split at the roundest number, counting from 1, so that the same blocks come up again.
  constexpr Wires sorted_rows(int begin, int end) {
    if (begin == end) return {};
    for (const Block& block : blocks_) {
      if (block.begin == begin && block.end == end) return block.sorted;
    }
    Wires sorted;
    if (end - begin == 1) {
      sorted = sorted_inputs(begin * width_, width_);
    } else {
      const int unit = static_cast<int>(std::bit_floor(static_cast<unsigned>((begin + 1) ^ end)));
      const int middle = end / unit * unit - 1;
      const Wires upper = sorted_rows(begin, middle);
      sorted = merge(upper, sorted_rows(middle, end));
    }
    blocks_.push_back({begin, end, sorted});
    return sorted;
  }

  constexpr Wires sorted_inputs(int first, int count) {
    if (count == 1) return {first};
    const Wires left = sorted_inputs(first, count / 2);
    return merge(left, sorted_inputs(first + count / 2, count - count / 2));
  }

  /// Batcher's odd-even merge, of every `step`th wire from number `first` of both lists.
  constexpr Wires merge(const Wires& a, const Wires& b, int first = 0, int step = 1) {
    Wires all;
    const auto add_swap = [&](int x, int y) {
      swaps_.push_back({x, y, wires_, wires_ + 1});
      all.push_back(wires_++);
      all.push_back(wires_++);
    };
    if (first >= std::min(size_of(a), size_of(b))) {
      const Wires& only = first < size_of(a) ? a : b;
      for (int i = first; i < size_of(only); i += step) all.push_back(only[i]);
    } else if (first + step >= std::max(size_of(a), size_of(b))) {
      add_swap(a[first], b[first]);
    } else {
      const Wires even = merge(a, b, first, 2 * step);
      const Wires odd = merge(a, b, first + step, 2 * step);
      all.reserve(even.size() + odd.size());
      all.push_back(even[0]);
      const int pairs = std::min(size_of(odd), size_of(even) - 1);
      for (int i = 0; i < pairs; ++i) add_swap(odd[i], even[i + 1]);
      if (even.size() != odd.size() + 1) all.push_back((size_of(odd) > pairs ? odd : even).back());
    }
    return all;
  }

  static constexpr int size_of(const Wires& wires) { return static_cast<int>(wires.size()); }

  int height_;
  int width_;
  int inputs_;
  int wires_;
  std::vector<Block> blocks_;
  std::vector<Swap> swaps_;
  Wires medians_;
};

}  // namespace pixlane::detail
