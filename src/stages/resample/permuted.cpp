#include "stages/resample/permuted.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// With fewer of a vector's bytes in use, the forms for 256 bits are as quick.
constexpr int64_t kFewestBusyBytes = 24;

/// Three are enough for any weight, since each is below 1.99 * 2^22.
int64_t digits_for(const Taps& taps) {
  const auto [low, high] = std::ranges::minmax(taps.fixed);
  if (low >= -0x80 && high <= 0x7F) return 1;
  return low >= -0x8080 && high <= 0x7F7F ? 2 : 3;
}

/// For each digit, that digit of output i's four weights from tap `first`.
std::array<uint32_t, 3> digits_of(const Taps& taps, int64_t i, int64_t first) {
  std::array<uint32_t, 3> quads{};
  for (int64_t k = std::min<int64_t>(first + 4, taps.count[i]) - 1; k >= first; --k) {
    const uint32_t digits = static_cast<uint32_t>(taps.fixed_of(i)[k] + 0x808080) ^ 0x808080;
    for (int d = 0; d < 3; ++d) quads[d] = quads[d] << 8 | (digits >> 8 * d & 255);
  }
  return quads;
}

/// The same for the two taps of OpenCV's linear filter, whose weights are 16 * high + low.
std::array<uint32_t, 3> blend_digits_of(const Taps& taps, int64_t i) {
  std::array<uint32_t, 3> pairs{};
  for (int64_t k = taps.count[i] - 1; k >= 0; --k) {
    const auto weight = static_cast<uint32_t>(taps.fixed_of(i)[k]);
    const auto high = static_cast<uint32_t>(high_part_of(taps.fixed_of(i)[k]));
    pairs = {pairs[0] << 8 | (weight - 16 * high), pairs[1] << 8 | high, 0};
  }
  return pairs;
}

int64_t lane_bytes_of(const ResamplePlan& plan) {
  return plan.arithmetic == Arithmetic::kOpencvLinear ? 2 : 4;
}

/// The most pixels, up to `most`, for which the taps of every group start within `reach` pixels.
int64_t pixels_within(const ResamplePlan& plan, int64_t most, int64_t reach) {
  const Taps& taps = plan.columns;
  const auto first_of = [&](int64_t x) {
    return taps.first[plan.column_for(std::min(x, taps.size() - 1))];
  };
  if (reach < 0) return 0;
  for (int64_t x = 0; x < taps.size() && most > 1;) {
    if (std::abs(first_of(x + most - 1) - first_of(x)) <= reach) {
      x += most;
    } else {
      --most;
      x = 0;
    }
  }
  return most;
}

/// Fills in the layout that should take the fewest cycles for each pixel, if any will do.
void choose_layout(const ResamplePlan& plan, PermutedColumns& best) {
  const Shape& input = plan.request.input;
  const Taps& taps = plan.columns;
  const bool floats = plan.arithmetic == Arithmetic::kFloat;
  const int64_t lane_bytes = lane_bytes_of(plan);
  int64_t least_cost = 0;
  // Returns false if a window for more steps would not do either.
  const auto consider = [&](int64_t window_bytes, int64_t shares, int64_t window_steps) {
    const int64_t step_taps = floats ? 1 : shares * lane_bytes;
    const int64_t steps = divide_up(taps.max_count, step_taps);
    const int64_t pixels =
        pixels_within(plan, 64 / lane_bytes / shares / input.channels,
                      window_bytes / input.pixel_bytes() - window_steps * step_taps);
    if (pixels * input.channels * shares * lane_bytes < kFewestBusyBytes) return false;
    // In about half cycles of Zen 5, on which the loads that straddle cache lines weigh most.
    const int64_t cost = divide_up(steps, window_steps) * window_bytes / 32 +
                         steps * std::max<int64_t>(best.digits, 2) + 3 + shares;
    if (best.window_bytes == 0 || cost * best.group_pixels < least_cost * pixels) {
      least_cost = cost;
      best = {window_bytes, pixels,      shares, steps, window_steps,
              step_taps,    best.digits, {},     {},    {}};
    }
    return window_steps < steps;
  };
  const int64_t longest = std::min<int64_t>(128, taps.source_length * input.pixel_bytes());
  const int64_t most_shares =
      floats ? 1 : std::min<int64_t>(4, divide_up(taps.max_count, lane_bytes));
  for (int64_t window_bytes = 64; window_bytes <= longest; window_bytes *= 2) {
    for (int64_t shares = 1; shares <= most_shares; shares *= 2) {
      for (int64_t steps = 1; consider(window_bytes, shares, steps);) steps += 1 + steps / 4;
    }
  }
}

/// Fills the lines and masks of one group.
class GroupWriter {
 public:
  GroupWriter(const ResamplePlan& plan, PermutedColumns& table, int64_t group, int64_t group_lines)
      : plan_(plan),
        table_(table),
        lines_(&table.lines[group * group_lines]),
        first_mask_(group * (group_lines - 1)),
        channels_(plan.request.input.channels) {}

  /// For the group's `pixel`-th pixel, which is the plan's column `i`. Its taps start at `byte` of
  /// the first window.
  void add_floats(int64_t pixel, int64_t i, int64_t byte) {
    const Taps& taps = plan_.columns;
    const int64_t size = size_of(plan_.request.input.dtype);
    const int64_t at = 4 * channels_ * pixel;
    put<uint32_t>(0, at, 0x03020100 + kEachByte * byte, kEachByte * size);
    const uint64_t mask = ((uint64_t{1} << size) - 1) * (0x1111U >> 4 * (4 - channels_));
    for (int64_t k = 0; k < taps.count[i]; ++k) {
      put<uint32_t>(1 + k, at, std::bit_cast<uint32_t>(taps.real_of(i)[k]));
      table_.masks[first_mask_ + k] |= mask << at;
    }
  }

  template <class Lane>
  void add_integers(int64_t pixel, int64_t i, int64_t byte) {
    for (int64_t share = 0; share < table_.shares; ++share) {
      const int64_t at = share * (64 / table_.shares) + int64_t{sizeof(Lane)} * channels_ * pixel;
      put<Lane>(0, at, 0x03020100 * channels_ + kEachByte * (byte + 4 * share * channels_),
                kEachByte);
      for (int64_t step = 0; step < table_.group_steps; ++step) {
        const std::array digits =
            sizeof(Lane) == 2 ? blend_digits_of(plan_.columns, i)
                              : digits_of(plan_.columns, i, 4 * (step * table_.shares + share));
        for (int64_t d = 0; d < table_.digits; ++d) {
          put<Lane>(1 + step * table_.digits + d, at, digits[d]);
        }
      }
    }
  }

 private:
  static constexpr int64_t kEachByte = 0x01010101;

  /// Writes a lane for each channel, from byte `at` of a line. Each is `step` more than the last.
  template <class Lane>
  void put(int64_t line, int64_t at, int64_t value, int64_t step = 0) {
    uint8_t* to = &lines_[line].bytes[at];
    for (int64_t c = channels_; c > 0; --c, to += sizeof(Lane), value += step) {
      const auto lane = static_cast<Lane>(value);
      std::memcpy(to, &lane, sizeof lane);
    }
  }

  const ResamplePlan& plan_;
  PermutedColumns& table_;
  PermutedColumns::Line* lines_;
  int64_t first_mask_;
  int64_t channels_;
};

}  // namespace

PermutedColumns permuted_columns(const ResamplePlan& plan) {
  const Taps& taps = plan.columns;
  const bool floats = plan.arithmetic == Arithmetic::kFloat;
  const bool blends = lane_bytes_of(plan) == 2;
  PermutedColumns table;
  if (!floats) table.digits = blends ? 2 : digits_for(taps);
  choose_layout(plan, table);
  if (table.window_bytes == 0) return table;

  const int64_t pixel_bytes = plan.request.input.pixel_bytes();
  const int64_t last_offset = taps.source_length * pixel_bytes - table.window_bytes;
  const int64_t groups = divide_up(taps.size(), table.group_pixels);
  const int64_t group_lines = 1 + table.group_steps * table.digits;
  table.windows.reserve(groups * divide_up(table.group_steps, table.window_steps));
  table.lines.resize(groups * group_lines);
  if (floats) table.masks.resize(groups * taps.max_count);
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t left = group * table.group_pixels;
    const int64_t pixels = std::min(table.group_pixels, taps.size() - left);
    const int64_t start =
        std::min(taps.first[plan.column_for(left)], taps.first[plan.column_for(left + pixels - 1)]);
    for (int64_t step = 0; step < table.group_steps; step += table.window_steps) {
      const int64_t wanted = (start + step * table.step_taps) * pixel_bytes;
      const int64_t offset = std::min(wanted, last_offset);
      table.windows.push_back(
          {static_cast<int32_t>(offset), static_cast<uint8_t>(wanted - offset) * 0x01010101U});
    }
    GroupWriter writer(plan, table, group, group_lines);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const int64_t i = plan.column_for(left + pixel);
      const int64_t byte = (taps.first[i] - start) * pixel_bytes;
      if (floats) {
        writer.add_floats(pixel, i, byte);
      } else if (blends) {
        writer.add_integers<uint16_t>(pixel, i, byte);
      } else {
        writer.add_integers<uint32_t>(pixel, i, byte);
      }
    }
  }
  return table;
}

RowDigits row_digits(const Taps& rows) {
  RowDigits table;
  table.digits = std::max<int64_t>(digits_for(rows), 2);
  table.stride = divide_up<int64_t>(rows.max_count, 4) * table.digits;
  table.quads.resize(rows.size() * table.stride);
  for (int64_t y = 0; y < rows.size(); ++y) {
    uint32_t* to = &table.quads[y * table.stride];
    for (int64_t first = 0; first < rows.count[y]; first += 4) {
      const std::array digits = digits_of(rows, y, first);
      for (int64_t d = 0; d < table.digits; ++d) *to++ = digits[d];
    }
  }
  return table;
}

}  // namespace pixlane::detail
