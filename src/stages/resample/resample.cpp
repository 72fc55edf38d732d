#include "stages/resample/resample.h"

#include <algorithm>
#include <cstring>

#include "core/isa.h"
#include "core/numbers.h"
#include "stages/copy/copy.h"
#include "stages/resample/halve.h"
#include "stages/resample/remembered.h"
#include "stages/resample/tables.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kSecondCacheBytes = int64_t{1} << 20;
/// Taps that reach more than this are accumulated. It is slower while they fit the last cache.
constexpr int64_t kMostTapBytes = int64_t{16} << 20;
/// With fewer taps, the sums would take nearly as much. No filter of OpenCV's but area has so many.
constexpr int64_t kFewestAccumulatedTaps = 48;
constexpr int64_t kLongestRunBytes = int64_t{8} << 20;

/// The most outputs that are begun and not finished.
int64_t most_outputs_open(const Taps& taps) {
  int64_t most = 0;
  for (int64_t y = 0, end = 0; y < taps.size(); ++y) {
    while (end < taps.size() && taps.first[end] < taps.first[y] + taps.count[y]) ++end;
    most = std::max(most, end - y);
  }
  return most;
}

template <class... Vectors>
int64_t bytes_in(const Vectors&... vectors) {
  return static_cast<int64_t>(((vectors.capacity() * sizeof(vectors[0])) + ...));
}

}  // namespace

Rect ResampleStage::build(const ResampleRequest& request) {
  plan_ = remembered<ResamplePlan>(request, request);
  // The horizontal pass comes first, on each source row that the vertical pass reads.
  const Taps& rows = plan_->rows;
  needs_.inner_pixels =
      std::min(rows.source_length, rows.size() * rows.max_count) * plan_->columns.size();
  return plan_->source();
}

void ResampleStage::prepare_for_cpu() {
  const ResamplePlan& plan = *plan_;
  halves_ = only_halves(plan);
  if (halves_) return;
  tables_ = remembered<CpuTables>(plan.request, plan_, active_isa() == Isa::kAvx512Vbmi);
  const auto take = [this](int64_t bytes) {
    return std::exchange(scratch_.end, scratch_.end + round_up(bytes, kCacheLine));
  };
  // A row has a vector more, for a kernel's spare lanes. It takes an odd number of cache lines, so
  // that the rows do not compete for the same sets.
  const int64_t row_bytes =
      round_up(tables_->row_values, kWidestVector) * value_bytes_between(plan.arithmetic);
  scratch_.ring_pitch = (row_bytes + kWidestVector) | kCacheLine;
  const int64_t taps = plan.rows.max_count;
  const bool accumulates =
      taps >= kFewestAccumulatedTaps && taps * scratch_.ring_pitch > kMostTapBytes;
  if (!tables_->keeps_columns) {
    scratch_.ring_rows =
        std::min((accumulates ? 1 : taps) + kBatchRows - 1, std::ssize(tables_->source_rows));
  }
  take(scratch_.ring_rows * scratch_.ring_pitch);
  if (accumulates) scratch_.sum_rows = most_outputs_open(plan.rows);
  scratch_.sums = take(scratch_.sum_rows * tables_->row_values * 4);
  scratch_.row_pointers = take(taps * int64_t{sizeof(std::byte*)});
  scratch_.staged_rows = take(kBatchRows * tables_->staged_bytes);
  const WideTable& wide = tables_->wide;
  scratch_.kernel =
      take((wide.tile_vectors + wide.tile_outputs * input().channels) * kWidestVector);
  needs_.scratch_bytes = scratch_.end;

  const CpuTables& tables = *tables_;
  const auto of = [](const Taps& taps) {
    return bytes_in(taps.first, taps.count, taps.fixed, taps.real);
  };
  needs_.held_bytes =
      of(plan.rows) + of(plan.columns) +
      bytes_in(tables.gather, tables.narrow.offsets, tables.narrow.groups, tables.blend.offsets,
               tables.blend.runs, tables.pixels, tables.wide.tiles, tables.wide.outputs,
               tables.wide.weights, tables.picked.offsets, tables.picked.steps, tables.source_rows,
               tables.first_slot, tables.row_pairs, tables.permuted.windows, tables.permuted.lines,
               tables.permuted.masks, tables.row_digits.quads);
}

int64_t ResampleStage::longest_run() const {
  return std::max<int64_t>(kLongestRunBytes / input().row_bytes(), kBatchRows);
}

int64_t ResampleStage::rows_asked(int64_t count) const {
  if (halves_) return 2 * count;
  const Taps& taps = plan_->rows;
  const std::vector<int32_t>& rows = tables_->source_rows;
  int64_t most = 1;
  if (tables_->keeps_columns && scratch_.sum_rows == 0) {
    for (int64_t y = 0; y < taps.size(); ++y) {
      const int64_t last = std::min(y + count, taps.size()) - 1;
      most = std::max<int64_t>(most, taps.first[last] + taps.count[last] - taps.first[y]);
    }
    return std::min(most, std::max(longest_run(), taps.max_count));
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    most = std::max<int64_t>(most, rows[std::min(i + kBatchRows, rows.size()) - 1] - rows[i] + 1);
  }
  return std::min(most, longest_run());
}

int64_t ResampleStage::rows_reached(int64_t count) const {
  if (halves_) return 2 * count;
  const Taps& taps = plan_->rows;
  const std::vector<int32_t>& rows = tables_->source_rows;
  int64_t most = 1;
  for (int64_t y = 0; y < taps.size(); ++y) {
    const int64_t last = std::min(y + count, taps.size()) - 1;
    // The ring is filled a batch at a time, so it may read ahead.
    const int64_t end = tables_->first_slot[last] + taps.count[last] + kBatchRows;
    most = std::max<int64_t>(most, rows[std::min(end, std::ssize(rows)) - 1] - taps.first[y] + 1);
  }
  return most;
}

void ResampleStage::reference(const ImageView& in, const MutableImageView& out) const {
  resample_reference(*plan_, in, out);
}

bool ResampleStage::reads_ahead() const {
  const int64_t row_bytes = input().row_bytes();
  const bool skips_lines = row_bytes > kCacheLine * plan_->columns.size();
  return input().bytes() > kSecondCacheBytes && kBatchRows * row_bytes < kSecondCacheBytes / 4 &&
         !skips_lines;
}

void ResampleStage::extend_ring(RowSource& in, Workspace& workspace) const {
  const CpuTables& tables = *tables_;
  const int32_t* const wanted = tables.source_rows.data() + workspace.held_end;
  RowBatch batch{};
  batch.count = static_cast<int>(
      std::min<int64_t>(kBatchRows, std::ssize(tables.source_rows) - workspace.held_end));
  while (wanted[batch.count - 1] - wanted[0] >= longest_run()) --batch.count;
  const ImageView rows = in.rows(wanted[0], wanted[batch.count - 1] - wanted[0] + 1);

  if (in.is_in_memory() && reads_ahead() &&
      workspace.held_end + batch.count + kBatchRows <= std::ssize(tables.source_rows)) {
    for (int i = 0; i < kBatchRows; ++i) {
      batch.soon[i] = rows.at(wanted[batch.count + i] - wanted[0]);
    }
    batch.soon_bytes = rows.shape.row_bytes();
  }

  int64_t slot = workspace.held_end % scratch_.ring_rows;
  for (int i = 0; i < batch.count; ++i) {
    batch.in[i] = rows.at(wanted[i] - wanted[0]);
    batch.out[i] = workspace.scratch + slot * scratch_.ring_pitch;
    if (++slot == scratch_.ring_rows) slot = 0;
    if (tables.staged_bytes == 0) continue;
    std::byte* const staged = workspace.scratch + scratch_.staged_rows + i * tables.staged_bytes;
    if (tables.gather.empty()) {
      std::copy_n(batch.in[i], rows.shape.row_bytes(), staged);
    } else {
      gather_bytes(packed_row(rows, wanted[i] - wanted[0]), tables.gather, tables.gather_bytes,
                   staged);
    }
    batch.in[i] = staged;
  }
  std::fill(batch.in.begin() + batch.count, batch.in.end(), batch.in[batch.count - 1]);
  std::fill(batch.out.begin() + batch.count, batch.out.end(), batch.out[batch.count - 1]);
  horizontal_kernel(tables)(tables, batch, workspace.scratch + scratch_.kernel);

  workspace.held_end += batch.count;
  workspace.held_begin = std::max(workspace.held_begin, workspace.held_end - scratch_.ring_rows);
}

void ResampleStage::run_vertically(RowSource& in, int64_t top, const MutableImageView& out,
                                   const std::byte** rows) const {
  const Taps& taps = tables_->plan.rows;
  const VerticalKernel vertical = vertical_kernel(*tables_);
  const auto end_of = [&](int64_t y) { return taps.first[y] + taps.count[y]; };
  const int64_t longest = longest_run();
  for (int64_t y = top; y < top + out.shape.height;) {
    const int64_t first_row = taps.first[y];
    int64_t last = top + out.shape.height - 1;
    while (last > y && end_of(last) - first_row > longest) --last;
    const ImageView source = in.rows(first_row, end_of(last) - first_row);
    for (; y <= last; ++y) {
      for (int64_t k = 0; k < taps.count[y]; ++k) {
        rows[k] = source.at(taps.first[y] + k - first_row);
      }
      vertical(*tables_, y, rows, out.at(y - top));
    }
  }
}

void ResampleStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                        Workspace& workspace) const {
  if (halves_) {
    halve(in.rows(2 * top, 2 * out.shape.height), out);
    return;
  }
  const CpuTables& tables = *tables_;
  const VerticalKernel vertical = vertical_kernel(tables);
  auto* const rows = reinterpret_cast<const std::byte**>(workspace.scratch + scratch_.row_pointers);
  if (scratch_.sum_rows > 0) {
    run_accumulating(in, top, out, workspace);
    return;
  }
  if (tables.keeps_columns) {
    run_vertically(in, top, out, rows);
    return;
  }
  for (int64_t y = top; y < top + out.shape.height; ++y) {
    const int64_t first = tables.first_slot[y];
    const int64_t count = tables.plan.rows.count[y];
    if (first < workspace.held_begin || first > workspace.held_end) {
      workspace.held_begin = workspace.held_end = first;
    }
    while (workspace.held_end < first + count) extend_ring(in, workspace);
    int64_t slot = first % scratch_.ring_rows;
    for (int64_t k = 0; k < count; ++k) {
      rows[k] = workspace.scratch + slot * scratch_.ring_pitch;
      if (++slot == scratch_.ring_rows) slot = 0;
    }
    if (tables.keeps_rows) {
      std::copy_n(rows[0], tables.row_values, out.at(y - top));
    } else {
      vertical(tables, y, rows, out.at(y - top));
    }
  }
}

}  // namespace pixlane::detail
