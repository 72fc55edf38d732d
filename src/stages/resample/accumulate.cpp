// The vertical pass of a resize whose taps reach too many rows to hold. It does the reference's
// operations in the reference's order, so the bytes are the same.
#include <algorithm>
#include <span>

#include "core/numbers.h"
#include "stages/resample/resample.h"
#include "stages/resample/tables.h"

namespace pixlane::detail {
namespace {

/// The partial sums of the outputs that one source row can serve, in a ring. They are four bytes
/// each. Integer ones fit, as they do in Pillow and OpenCV.
class Sums {
 public:
  Sums(const CpuTables& tables, std::byte* ring, int64_t rows)
      : tables_(tables), plan_(tables.plan), ring_(ring), rows_(rows) {}

  /// Adds the horizontal pass's row for `slot` to each output from `y` on that it serves.
  void add(const std::byte* row, int64_t slot, int64_t y) const {
    for (; y < plan_.rows.size() && tables_.first_slot[y] <= slot; ++y) {
      const int64_t tap = slot - tables_.first_slot[y];
      if (tap == 0) std::ranges::fill(of<int32_t>(y), 0);
      if (plan_.arithmetic == Arithmetic::kFloat) {
        weigh<float>(row, plan_.rows.real_of(y)[tap], y);
      } else if (plan_.arithmetic == Arithmetic::kOpencvBox) {
        weigh<int32_t>(row, 1, y);
      } else {
        weigh<uint8_t>(row, plan_.rows.fixed_of(y)[tap], y);
      }
    }
  }

  void store(int64_t y, std::byte* out) const {
    if (plan_.arithmetic == Arithmetic::kFloat) {
      with_type(plan_.request.input.dtype, [&]<class T>(T) {
        std::ranges::transform(of<float>(y), reinterpret_cast<T*>(out), round_as<T>);
      });
      return;
    }
    std::ranges::transform(of<int32_t>(y), reinterpret_cast<uint8_t*>(out), [&](int64_t sum) {
      return plan_.arithmetic == Arithmetic::kOpencvBox
                 ? round_as<uint8_t>(static_cast<float>(sum) * plan_.box_scale)
                 : saturate<uint8_t>((sum + (1 << (plan_.rows.shift - 1))) >> plan_.rows.shift);
    });
  }

 private:
  template <class Sum>
  [[nodiscard]] std::span<Sum> of(int64_t y) const {
    return {reinterpret_cast<Sum*>(ring_) + y % rows_ * tables_.row_values,
            static_cast<size_t>(tables_.row_values)};
  }

  template <class Value, class Sum>
  void weigh(const std::byte* row, Sum weight, int64_t y) const {
    const auto* value = reinterpret_cast<const Value*>(row);
    for (Sum& sum : of<Sum>(y)) sum += weight * *value++;
  }

  const CpuTables& tables_;
  const ResamplePlan& plan_;
  std::byte* ring_;
  int64_t rows_;
};

}  // namespace

void ResampleStage::run_accumulating(RowSource& in, int64_t top, const MutableImageView& out,
                                     Workspace& workspace) const {
  const CpuTables& tables = *tables_;
  const Sums sums(tables, workspace.scratch + scratch_.sums, scratch_.sum_rows);
  // The next output and the next slot take the place of the row pointers.
  auto* const next = reinterpret_cast<int64_t*>(workspace.scratch + scratch_.row_pointers);
  int64_t slot = workspace.held_end == 0 || top < next[0] ? 0 : next[1];
  for (int64_t y = top; y < top + out.shape.height; ++y) {
    const int64_t end = tables.first_slot[y] + tables.plan.rows.count[y];
    slot = std::max<int64_t>(slot, tables.first_slot[y]);
    while (slot < end && tables.keeps_columns) {
      const int64_t count = std::min<int64_t>(kBatchRows, end - slot);
      const ImageView rows = in.rows(tables.source_rows[slot], count);
      for (int64_t i = 0; i < count; ++i) sums.add(rows.at(i), slot++, y);
      workspace.held_end = slot;
    }
    for (; slot < end; ++slot) {
      if (slot < workspace.held_begin || slot >= workspace.held_end) {
        workspace.held_begin = workspace.held_end = slot;
        extend_ring(in, workspace);
      }
      sums.add(workspace.scratch + slot % scratch_.ring_rows * scratch_.ring_pitch, slot, y);
    }
    sums.store(y, out.at(y - top));
  }
  next[0] = top + out.shape.height;
  next[1] = slot;
}

}  // namespace pixlane::detail
