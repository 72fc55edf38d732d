#include "stages/resample/tables.h"

#include <algorithm>
#include <bit>
#include <span>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// Up to these lengths of filter, transposing is no quicker (measured on RGB with AVX2).
constexpr int64_t kMostNarrowPairs = 4;
constexpr int64_t kMostPickedTaps = 4;
/// A tile's transposed source, in 32-byte vectors. It leaves half of a 32 kB L1 cache free.
constexpr int64_t kTileVectors = 512;

int64_t parts_of(Arithmetic arithmetic) { return arithmetic == Arithmetic::kPillow ? 2 : 1; }

int32_t pair_of(int32_t a, int32_t b) {
  return static_cast<int32_t>((static_cast<uint32_t>(a) & 0xFFFF) | static_cast<uint32_t>(b) << 16);
}

/// Writes output i's weights for `pairs` pairs of source positions from `start`, `step` apart.
void write_pairs(const Taps& taps, int64_t i, int64_t start, int64_t pairs, bool split, int32_t* to,
                 int64_t step = 1) {
  const int32_t* weights = taps.fixed_of(i);
  const int64_t count = taps.count[i];
  const auto weight = [&](int64_t k) { return k >= 0 && k < count ? weights[k] : 0; };
  for (int64_t k = start - taps.first[i]; pairs > 0; --pairs, k += 2) {
    const int32_t a = weight(k);
    const int32_t b = weight(k + 1);
    if (split) {
      *to = pair_of(a >> 8, b >> 8);
      to += step;
    }
    *to = split ? pair_of(a & 255, b & 255) : pair_of(a, b);
    to += step;
  }
}

/// Builds the narrow table, unless the taps of some group lie too far apart.
bool build_narrow(CpuTables& tables, bool gathered) {
  const ResamplePlan& plan = tables.plan;
  const Taps& taps = plan.columns;
  const int64_t channels = plan.request.input.channels;
  const auto pairs = divide_up<int64_t>(taps.max_count, 2);
  const int64_t window_bytes = 2 * pairs * channels;
  const int64_t reach = window_bytes - 2 * channels + 16;  // From a group's offset.
  const int64_t row_bytes = taps.source_length * channels;
  const bool too_short = row_bytes < std::max(reach, window_bytes);
  if (gathered && (too_short || window_bytes > 16)) return false;

  // Zero weights pad each run to whole pairs, on whichever side keeps it inside the row.
  const int64_t last_start = std::max<int64_t>(taps.source_length - 2 * pairs, 0);
  const auto start_of = [&](int64_t x) {
    return std::min<int64_t>(taps.first[plan.column_for(x)], last_start);
  };
  int64_t staged_bytes = too_short ? row_bytes + reach : 0;
  if (gathered) staged_bytes = taps.size() * window_bytes + reach;
  const int64_t last_offset = (staged_bytes > 0 ? staged_bytes : row_bytes) - reach;

  const bool split = parts_of(plan.arithmetic) == 2;
  const int64_t words = pairs * parts_of(plan.arithmetic);
  const int64_t group_size = 4 * (1 + words);
  const int64_t groups = round_up(tables.row_values, kRunValues) / 4;
  NarrowTable table{pairs, std::vector<int32_t>(groups), std::vector<int32_t>(groups * group_size)};
  const auto lane_of = [&](int64_t value) {
    return table.groups.data() + (value >> 2) * group_size + (value & 3);
  };
  // First each lane gets its weights, and in place of its shuffle the offset of its first tap.
  for (int64_t x = 0; x < taps.size(); ++x) {
    const auto position =
        static_cast<int32_t>(gathered ? x * window_bytes : start_of(x) * channels);
    int32_t* const leader = lane_of(x * channels);
    *leader = position;
    write_pairs(taps, plan.column_for(x), start_of(x), pairs, split, leader + 4, 4);
    for (int32_t c = 1; c < channels; ++c) {
      int32_t* const lane = lane_of(x * channels + c);
      *lane = position + c;
      for (int64_t word = 1; word <= words; ++word) lane[4 * word] = leader[4 * word];
    }
  }
  for (int64_t value = tables.row_values; value < 4 * groups; ++value) {
    *lane_of(value) = *lane_of(tables.row_values - 1);
  }
  for (int64_t group = 0; group < groups; ++group) {
    int32_t* const lanes = lane_of(4 * group);
    const auto [low, high] = std::minmax({lanes[0], lanes[1], lanes[2], lanes[3]});
    const auto offset = static_cast<int32_t>(std::min<int64_t>(low, last_offset));
    if (high + channels - offset > 15) return false;
    table.offsets[group] = offset;
    for (int lane = 0; lane < 4; ++lane) {
      const int32_t byte = lanes[lane] - offset;
      lanes[lane] = pair_of(byte | 0x8000, (byte + static_cast<int32_t>(channels)) | 0x8000);
    }
  }

  tables.narrow = std::move(table);
  tables.staged_bytes = staged_bytes;
  if (gathered) {
    tables.gather_bytes = window_bytes;
    tables.gather.resize(taps.size());
    for (int64_t x = 0; x < taps.size(); ++x) tables.gather[x] = start_of(x) * channels;
  }
  return true;
}

bool build_blend(CpuTables& tables, int64_t loads) {
  const Taps& taps = tables.plan.columns;
  const int64_t channels = tables.plan.request.input.channels;
  const int64_t last_offset = std::max<int64_t>(taps.source_length * channels - 16, 0);
  const int64_t values = round_up(tables.row_values, kRunValues);
  const int64_t count = 8 / loads;
  BlendTable table{loads, {}, std::vector<uint8_t>(2 * values * (loads + 2), 0x80)};
  table.offsets.reserve(values / count);
  int64_t x = 0;
  int64_t channel = 0;
  for (int64_t first = 0; first < values; first += count) {
    uint8_t* const run = &table.runs[first / 16 * 32 * (loads + 2) + first % 16 * 2];
    std::array<int64_t, 16> bytes{};
    for (int64_t k = 0; k < 2 * count; k += 2) {
      const int64_t i = tables.plan.column_for(x);
      for (int64_t tap = 0; tap < 2; ++tap) {
        const int32_t weight = tap < taps.count[i] ? taps.fixed_of(i)[tap] : 0;
        const int32_t high = high_part_of(weight);
        bytes[k + tap] =
            (taps.first[i] + std::min<int64_t>(tap, taps.count[i] - 1)) * channels + channel;
        run[32 * loads + k + tap] = static_cast<uint8_t>(high);
        run[32 * (loads + 1) + k + tap] = static_cast<uint8_t>(weight - 16 * high);
      }
      // The values past the row's end repeat its last.
      if (first + k / 2 + 1 < tables.row_values && ++channel == channels) {
        channel = 0;
        ++x;
      }
    }
    const auto [low, high] = std::ranges::minmax(std::span(bytes).first(2 * count));
    const int64_t offset = std::min(low, last_offset);
    if (high - offset > 15) return false;
    for (int64_t k = 0; k < 2 * count; ++k) {
      run[first / count % loads * 32 + k] = static_cast<uint8_t>(bytes[k] - offset);
    }
    table.offsets.push_back(static_cast<int32_t>(offset));
  }
  tables.blend = std::move(table);
  return true;
}

bool build_pixels(CpuTables& tables) {
  const ResamplePlan& plan = tables.plan;
  const Taps& taps = plan.columns;
  const int64_t channels = plan.request.input.channels;
  const auto window = round_up<int64_t>(taps.max_count, 4);
  const int64_t last_offset = (taps.source_length - window + 4) * channels - 16;
  if (value_bytes_between(plan.arithmetic) != 4 || channels < 3 || last_offset < 0) return false;
  tables.pixels.resize(taps.size());
  for (int64_t x = 0; x < taps.size(); ++x) {
    PixelStep& step = tables.pixels[x];
    const int64_t i = plan.column_for(x);
    const int64_t start = std::min<int64_t>(taps.first[i], taps.source_length - window);
    step.offset = static_cast<int32_t>(std::min(start * channels, last_offset));
    write_pairs(taps, i, start, window / 2, false, step.pairs.data());
    step.order.fill(0x80);
    for (int64_t k = 0; k < 2 * channels; ++k) {
      step.order[2 * k] = static_cast<uint8_t>((start + k % 2) * channels + k / 2 - step.offset);
    }
  }
  return true;
}

void build_wide(CpuTables& tables) {
  const ResamplePlan& plan = tables.plan;
  const Taps& taps = plan.columns;
  const Shape& input = plan.request.input;
  WideTable& table = tables.wide;
  const bool floats = plan.arithmetic == Arithmetic::kFloat;
  // A step is one tap for floats, and one even-aligned pair of taps for integers.
  const int64_t step_taps = floats ? 1 : 2;
  table.has_pixels = floats && input.dtype == DType::kUint8 && input.channels >= 3;
  const int64_t step_vectors = table.has_pixels ? 1 : input.channels;
  const int64_t vector_bytes = step_taps * input.pixel_bytes() / step_vectors;  // In one row.
  table.chunk_bytes = input.pixel_bytes() == 3 ? 12 : 16;
  const int64_t chunk_vectors = table.chunk_bytes / vector_bytes;
  const int64_t row_bytes = taps.source_length * input.pixel_bytes();

  const int64_t row_vectors = std::max(row_bytes / vector_bytes, tables.row_values);
  table.tile_outputs =
      kRunValues * std::max<int64_t>(kTileVectors * taps.size() / row_vectors / kRunValues, 1);
  table.outputs.resize(taps.size());
  for (int64_t left = 0; left < taps.size(); left += table.tile_outputs) {
    const int64_t right = std::min(left + table.tile_outputs, taps.size());
    const auto [low, high] = std::minmax({plan.column_for(left), plan.column_for(right - 1)});
    const int64_t first_chunk = taps.first[low] / step_taps * step_vectors / chunk_vectors;
    const auto end_step = divide_up<int64_t>(taps.first[high] + taps.count[high], step_taps);
    const int64_t chunks = divide_up(end_step * step_vectors, chunk_vectors) - first_chunk;
    table.tiles.push_back(
        {static_cast<int32_t>(first_chunk * table.chunk_bytes), static_cast<int32_t>(chunks)});
    table.tile_vectors = std::max(table.tile_vectors, chunks * chunk_vectors);

    for (int64_t x = left; x < right; ++x) {
      const int64_t i = plan.column_for(x);
      const int64_t first = taps.first[i] / step_taps;
      const int64_t steps = divide_up<int64_t>(taps.first[i] + taps.count[i], step_taps) - first;
      table.outputs[x] = {static_cast<int32_t>(first * step_vectors - first_chunk * chunk_vectors),
                          static_cast<int32_t>(steps)};
      const size_t at = table.weights.size();
      table.weights.resize(at + steps * parts_of(plan.arithmetic));
      if (floats) {
        std::transform(taps.real_of(i), taps.real_of(i) + steps, &table.weights[at],
                       [](float weight) { return std::bit_cast<int32_t>(weight); });
      } else {
        write_pairs(taps, i, 2 * first, steps, parts_of(plan.arithmetic) == 2, &table.weights[at]);
      }
    }
  }
}

/// Adds a tap for the values from `first`, unless they lie too far apart.
bool add_picks(const CpuTables& tables, int64_t first, int64_t tap, PickedTable& table) {
  const Taps& taps = tables.plan.columns;
  const Shape& input = tables.plan.request.input;
  const int64_t size = size_of(input.dtype);
  constexpr int64_t kNone = INT64_MAX;
  std::array<int64_t, 4> bytes{kNone, kNone, kNone, kNone};
  std::array<int32_t, 4> weights{};
  for (int64_t lane = 0; lane < std::min(table.group_values, tables.row_values - first); ++lane) {
    const int64_t i = tables.plan.column_for((first + lane) / input.channels);
    if (tap >= taps.count[i]) continue;
    bytes[lane] = ((taps.first[i] + tap) * input.channels + (first + lane) % input.channels) * size;
    weights[lane] = std::bit_cast<int32_t>(taps.real_of(i)[tap]);
  }
  const int64_t last_offset = std::max<int64_t>(taps.source_length * input.pixel_bytes() - 16, 0);
  for (int64_t load = 0; load < table.loads; ++load) {
    const int64_t offset = std::min(std::ranges::min(bytes), last_offset);
    table.offsets.push_back(static_cast<int32_t>(offset));
    for (int64_t& byte : bytes) {
      std::array<uint8_t, 4> order{0x80, 0x80, 0x80, 0x80};
      if (byte - offset <= 16 - size) {
        for (int64_t i = 0; i < 4; ++i) order[i] = i < size ? byte - offset + i : 0x80;
        byte = kNone;
      }
      table.steps.push_back(std::bit_cast<int32_t>(order));
    }
  }
  table.steps.insert(table.steps.end(), weights.begin(), weights.end());
  return std::ranges::min(bytes) == kNone;
}

bool build_picked(CpuTables& tables, int64_t loads, int64_t group_values) {
  PickedTable table{
      loads, round_up<int64_t>(tables.plan.columns.max_count, 2), group_values, {}, {}};
  for (int64_t first = 0; first < tables.row_values; first += group_values) {
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      if (!add_picks(tables, first, tap, table)) return false;
    }
  }
  tables.picked = std::move(table);
  return true;
}

void build_horizontal(CpuTables& tables, bool permutes) {
  const Shape& input = tables.plan.request.input;
  const Taps& taps = tables.plan.columns;
  const int64_t row_bytes = taps.source_length * input.pixel_bytes();
  if (permutes) tables.permuted = permuted_columns(tables.plan);
  if (tables.permuted.window_bytes > 0) return;
  if (row_bytes < 16) tables.staged_bytes = 16;
  if (tables.plan.arithmetic == Arithmetic::kFloat) {
    const bool is_picked =
        taps.max_count <= kMostPickedTaps &&
        (build_picked(tables, 1, 4) ||
         (input.channels == 3 ? build_picked(tables, 1, 3)
                              : build_picked(tables, 2, 4) || build_picked(tables, 4, 4)));
    if (!is_picked) build_wide(tables);
  } else {
    const bool is_short = taps.max_count <= 2 * kMostNarrowPairs;
    const bool has_gaps = taps.source_length > taps.size() * taps.max_count;
    const bool is_blended = tables.plan.arithmetic == Arithmetic::kOpencvLinear &&
                            (build_blend(tables, 1) || build_blend(tables, 2));
    const bool is_built =
        is_blended || (is_short && (build_narrow(tables, false) || build_pixels(tables) ||
                                    (has_gaps && build_narrow(tables, true))));
    if (!is_built) build_wide(tables);
  }
  tables.readable_bytes = tables.staged_bytes > 0 ? tables.staged_bytes : row_bytes;
}

void build_vertical(CpuTables& tables, bool permutes) {
  const Taps& taps = tables.plan.rows;
  std::vector<int32_t>& rows = tables.source_rows;
  rows.reserve(std::min(taps.source_length, taps.size() * taps.max_count));
  tables.first_slot.resize(taps.size());
  int32_t next_row = 0;
  for (int64_t y = 0; y < taps.size(); ++y) {
    next_row = std::max(next_row, taps.first[y]);
    tables.first_slot[y] = static_cast<int32_t>(rows.size()) - (next_row - taps.first[y]);
    while (next_row < taps.first[y] + taps.count[y]) rows.push_back(next_row++);
  }

  const Arithmetic arithmetic = tables.plan.arithmetic;
  if (value_bytes_between(arithmetic) > 1 || tables.keeps_rows) return;
  if (permutes) {
    tables.row_digits = row_digits(taps);
    return;
  }
  const auto pairs = divide_up<int64_t>(taps.max_count, 2);
  tables.row_pairs_stride = pairs * parts_of(arithmetic);
  tables.row_pairs.resize(taps.size() * tables.row_pairs_stride);
  for (int64_t y = 0; y < taps.size(); ++y) {
    write_pairs(taps, y, taps.first[y], pairs, parts_of(arithmetic) == 2,
                &tables.row_pairs[y * tables.row_pairs_stride]);
  }
}

}  // namespace

CpuTables::CpuTables(std::shared_ptr<const ResamplePlan> of, bool permutes)
    : plan_owner(std::move(of)),
      plan(*plan_owner),
      row_values(plan.columns.size() * plan.request.input.channels) {
  const ResampleRequest& request = plan.request;
  const bool rounds_to_bytes = value_bytes_between(plan.arithmetic) == 1;
  keeps_columns = rounds_to_bytes && request.width == request.input.width &&
                  !request.wanted.flip_x && row_values >= kWidestVector;
  keeps_rows = rounds_to_bytes && request.height == request.input.height && !keeps_columns;
  if (!keeps_columns) build_horizontal(*this, permutes);
  build_vertical(*this, permutes);
}

}  // namespace pixlane::detail
