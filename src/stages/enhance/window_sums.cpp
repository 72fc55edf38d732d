#include "stages/enhance/window_sums.h"

#include <algorithm>
#include <cstring>

#include "core/numbers.h"
#include "stages/enhance/kernels.h"

namespace pixlane::detail {
namespace {

/// Of a line, to keep it aligned.
constexpr int64_t kRoomBefore = 16;

void add_to(WindowSums& sums, const WindowSums& more) {
  sums.values += more.values;
  sums.squares += more.squares;
}

void take_off(WindowSums& sums, const WindowSums& less) {
  sums.values -= less.values;
  sums.squares -= less.squares;
}

}  // namespace

void WindowSumsStage::for_each_window(
    const ImageView& in,
    FunctionRef<void(int64_t, int64_t, uint32_t, const WindowSums&)> body) const {
  const auto level = [&](int64_t y, int64_t x) -> uint32_t {
    return in.shape.dtype == DType::kUint8 ? extended<uint8_t>(in, y, x, 0)
                                           : extended<uint16_t>(in, y, x, 0);
  };
  const int64_t down = window().height - 1;
  const int64_t across = window().width - 1;
  std::vector<WindowSums> columns(output().width + across);
  const auto with_row = [&](int64_t y, auto change) {
    for (int64_t x = 0; x < std::ssize(columns); ++x) {
      const uint64_t value = level(y, x);
      change(columns[x], {value, value * value});
    }
  };
  for (int64_t y = 0; y < down; ++y) with_row(y, add_to);
  for (int64_t y = 0; y < output().height; ++y) {
    with_row(y + down, add_to);
    WindowSums sums;
    for (int64_t x = 0; x < across; ++x) add_to(sums, columns[x]);
    for (int64_t x = 0; x < output().width; ++x) {
      add_to(sums, columns[x + across]);
      body(y, x, level(y + down / 2, x + across / 2), sums);
      take_off(sums, columns[x]);
    }
    with_row(y, take_off);
  }
}

void WindowSumsStage::prepare_for_cpu() {
  margins_ = Margins(*this);
  if (window().border == kJobConstant) zeros_.resize(input().row_bytes());
}

int64_t WindowSumsStage::pitch() const {
  return kRoomBefore + round_up<int64_t>(output().width + window().width + 40, 16);
}

void WindowSumsStage::slide_down(
    RowSource& in, int64_t top, const MutableImageView& out, Workspace& workspace,
    FunctionRef<void(const LocalLines&, const ImageView&, std::byte*)> make_row) const {
  const DType dtype = input().dtype;
  uint32_t* const first = reinterpret_cast<uint32_t*>(workspace.scratch) + kRoomBefore;
  // The skew lets the sums be stored as whole vectors.
  const LocalLines lines{first, first + kinds() * pitch() + (-margins_.place() & 7), pitch()};
  const Rows rows = rows_for(in, top, out.shape.height);
  const auto row = [&](int64_t y) {
    const std::byte* const found = rows[y];
    return found != nullptr ? found + margins_.first() * size_of(dtype) : zeros_.data();
  };
  const int64_t reach = window().height - 1;
  if (workspace.held_end == 0 || workspace.held_end != top) {
    std::memset(workspace.scratch, 0, scratch_bytes());
    for (int64_t y = top; y < top + reach; ++y) {
      move_local_sums(dtype, row(y), nullptr, margins_.count(), 0, lines);
    }
  }
  const Shape one_row{1, out.shape.width, 1, dtype};
  const int64_t left_bytes = source_column(window().width / 2) * size_of(dtype);
  for (int64_t y = top; y < top + out.shape.height; ++y) {
    move_local_sums(dtype, row(y + reach), row(y), margins_.count(), margins_.place(), lines);
    for (int64_t kind = 0; kind < kinds(); ++kind) margins_.fill(lines.line + kind * lines.pitch);
    make_row(lines, ImageView(rows[y + reach / 2] + left_bytes, one_row), out.at(y - top));
  }
  workspace.held_end = top + out.shape.height;
}

Shape WindowSumsStage::column_sums_shape() const {
  return {output().height, output().width + window().width - 1, 1, DType::kInt64};
}

void WindowSumsStage::add_column_sums(Jobs& jobs, const ImageView& in, const ImageView& sums,
                                      int terms) const {
  const int32_t run = std::max(window().height, 32);
  const ColumnSumsJob job{work_in_tiles(in, sums, run, kGroupColumns), window(), run,
                          static_cast<int32_t>(size_of(input().dtype)), terms};
  jobs.add(variant_of(EnhanceKernel::kColumnSums), job, in, sums);
}

ImageView WindowSumsStage::middles_of(const ImageView& in) const {
  return cut_view(in, {{source_row(window().height / 2), source_column(window().width / 2),
                        output().height, output().width}});
}

}  // namespace pixlane::detail
