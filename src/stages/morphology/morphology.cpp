#include "stages/morphology/morphology.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "core/numbers.h"
#include "stages/morphology/folds.h"
#include "stages/morphology/rules.h"

namespace pixlane::detail {
namespace {

/// A sixth tap costs as much as another pass.
constexpr int64_t kMostLineTaps = 5;
/// Shorter runs of a row starve the processor's prefetcher: 2 kB was a quarter slower on A4 pages.
constexpr int64_t kTileBytes = 8192;
/// Up to this many pixels, as in a 3x3 cross, one fold of the image's own rows is quickest. With
/// the nine of a square, two passes are.
constexpr int64_t kMostDirectPoints = 5;
/// Under an element taller than `kTallestUnshared`, so many output rows share one fold of the rows
/// that they have in common. Each then costs a thirty-second of the element's height.
constexpr int64_t kBlockRows = 32;
constexpr int64_t kTallestUnshared = 48;

/// The scratch has a line for each row of a group, and then these.
constexpr int64_t kColumnLines =
    kMostGrouped;  // Two, for the columns of the element's later parts.
constexpr int64_t kSharedLine = kColumnLines + 2;
constexpr int64_t kPassLines = kSharedLine + 1;  // Two, between which the passes go back and forth.
constexpr int64_t kScratchLines = kPassLines + 2;

using RowList = std::span<const std::byte* const>;

}  // namespace

MorphologyStage::MorphologyStage(const Shape& shape, Element element, Extreme extreme)
    : WindowStage(shape, {element.back().rows.length(), element.front().columns.length()},
                  Border::kReplicate),
      element_(std::move(element)),
      extreme_(extreme) {}

std::vector<MorphologyStage::Point> MorphologyStage::points() const {
  std::vector<Point> all;
  for (int64_t y = 0; y < window().height; ++y) {
    const int64_t away = y - window().height / 2;
    const Reach across = std::ranges::find_if(element_, [&](const ElementPart& part) {
                           return away >= -part.rows.before && away <= part.rows.after;
                         })->columns;
    for (int64_t x = -across.before; x <= across.after; ++x) {
      all.push_back({y, window().width / 2 + x});
    }
  }
  return all;
}

void MorphologyStage::reference(const ImageView& in, const MutableImageView& out) const {
  const auto bytes = static_cast<int>(size_of(in.shape.dtype));
  const std::vector<Point> all = points();
  const auto lowest_rank = [&](int64_t y, int64_t x, int c) {
    uint32_t lowest = UINT32_MAX;
    for (const Point& point : all) {
      uint32_t bits = 0;
      std::memcpy(&bits, in.at(source_row(y + point.y), source_column(x + point.x), c), bytes);
      lowest = std::min(lowest, rank_of(bits, bytes, inverter()));
    }
    return lowest;
  };
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      for (int c = 0; c < out.shape.channels; ++c) {
        const uint32_t bits = bits_of_rank(lowest_rank(y, x, c), bytes, inverter());
        std::memcpy(out.at(y, x, c), &bits, bytes);
      }
    }
  }
}

void MorphologyStage::prepare_for_cpu() {
  if (std::max(window().height, window().width) <= kMostDirectPoints) {
    if (std::vector<Point> all = points(); std::ssize(all) <= kMostDirectPoints) {
      few_points_ = std::move(all);
      return;
    }
  }
  for (size_t next = 1; next <= element_.size(); ++next) {
    const bool merges = next < element_.size();
    const Reach more = element_[next - 1].columns.beyond(merges ? element_[next].columns : Reach{});
    for (const AxisPass& taps : passes_to_extend(1, more, kMostLineTaps)) passes_.push_back({taps});
    if (merges) passes_.back().merged = next;
  }
  if (passes_.empty()) passes_.emplace_back();
}

int64_t MorphologyStage::tile_bytes() const {
  const int64_t row = output().row_bytes();
  return round_up(divide_up(row, divide_up(row, std::max(kTileBytes, 8 * halo_bytes()))),
                  kCacheLine);
}

int64_t MorphologyStage::line_pitch() const {
  // A line may be shifted by up to a cache line, and a short one is read as a whole vector.
  return (round_up(tile_bytes() + halo_bytes(), kCacheLine) + 2 * kCacheLine) | kCacheLine;
}

Needs MorphologyStage::needs() const {
  const bool shares = element_.front().rows.length() > kTallestUnshared;
  return {.scratch_bytes = kScratchLines * line_pitch(),
          .strip_rows = round_up(halo_strip_rows(), shares ? kBlockRows : kMostGrouped),
          .extra_work_bytes = std::ssize(passes_) * output().bytes() / 2};
}

/// Makes one run of bytes of each of a strip's rows. A line holds that run and its halo.
class MorphologyStage::Tile {
 public:
  Tile(const MorphologyStage& stage, const Folds& folds, const Rows& rows, int64_t top,
       int64_t first, int64_t bytes, std::byte* scratch)
      : stage_(stage),
        rows_(rows),
        folds_(folds),
        pixel_bytes_(stage.input().pixel_bytes()),
        pitch_(stage.line_pitch()),
        line_bytes_(bytes + stage.halo_bytes()),
        scratch_(scratch) {
    const Extension& axis = stage.window().columns;
    const int64_t start = (axis.start - axis.first_kept) * pixel_bytes_ + first;
    margin_ = std::max<int64_t>(-start, 0);
    offset_ = start + margin_;
    inside_ = std::min(start + line_bytes_, stage.input().row_bytes()) - offset_;
    // With this shift, the aligned stores to a line come from aligned loads of the image.
    const auto address = reinterpret_cast<uintptr_t>(rows[top] + offset_);
    lines_ = scratch + (address - static_cast<uintptr_t>(margin_)) % kCacheLine;
    fill_margins();
  }

  /// Makes up to `kBlockRows` rows from `top`. `out` starts at the tile's first byte.
  void make_block(int64_t top, int64_t count, std::byte* out, int64_t out_pitch) {
    const int64_t up = stage_.window().height / 2;
    for (int64_t i = 0; i < count + stage_.window().height - 1; ++i) {
      all_rows_[i] = rows_[top + i] + offset_;
    }
    const Reach& reach = stage_.element_.front().rows;
    const std::byte* const* first = &all_rows_[up - reach.before];
    int64_t height = reach.length();
    std::array<const std::byte*, 2 * kBlockRows> fewer;
    if (height > kTallestUnshared) {
      std::byte* const shared = line(kSharedLine) + margin_;
      fold_rows(first[count - 1], RowList(first + count, height - count), {}, shared);
      *std::copy_n(first, count - 1, fewer.begin()) = shared;
      std::copy_n(first + height, count - 1, fewer.begin() + count);
      first = fewer.data();
      height = count;
    }
    const int64_t most = inside_ < folds_.vector_bytes ? 1 : std::min(height, kMostGrouped);
    for (int64_t y = 0; y < count;) {
      const auto group = std::bit_floor(static_cast<uint32_t>(std::min(most, count - y)));
      if (group == 1) {
        fold_rows(first[y], RowList(first + y + 1, height - 1), {}, line(0) + margin_);
      } else {
        folds_.groups[std::countr_zero(group) - 1](first + y, height, inside_, line(0) + margin_,
                                                   pitch_);
      }
      for (uint32_t i = 0; i < group; ++i, ++y) {
        finish_row(line(i), &all_rows_[up + y], out + y * out_pitch);
      }
    }
  }

 private:
  [[nodiscard]] std::byte* line(int64_t index) const { return lines_ + index * pitch_; }

  /// Where a line of columns is outside the image, it holds the value that is never taken.
  void fill_margins() const {
    with_type(stage_.input().dtype, [&]<class T>(T value) {
      const uint32_t bits = bits_of_rank(UINT32_MAX, sizeof(T), stage_.inverter());
      std::memcpy(&value, &bits, sizeof(T));
      for (int64_t i = 0; i < kSharedLine; ++i) {
        const auto at = [&](int64_t byte) { return reinterpret_cast<T*>(line(i) + byte); };
        std::fill(at(0), at(margin_), value);
        std::fill(at(margin_ + inside_), at(line_bytes_), value);
      }
    });
  }

  /// Writes the extreme of `start` and two lists of rows, for the columns inside the image.
  void fold_rows(const std::byte* start, RowList some, RowList more, std::byte* to) const {
    std::array<const std::byte*, kMostFolded> batch{start};
    int64_t count = 1;
    for (const RowList rows : {some, more}) {
      for (const std::byte* const row : rows) {
        if (count == kMostFolded) {
          folds_.lines(batch.data(), std::exchange(count, 1), inside_, to);
          batch[0] = to;
        }
        batch[count++] = row;
      }
    }
    folds_.lines(batch.data(), count, inside_, to);
  }

  /// `columns` has the extremes down the element's first part. `middle` is the anchor's row in a
  /// list of rows.
  void finish_row(const std::byte* columns, const std::byte* const* middle, std::byte* out) const {
    const Element& element = stage_.element_;
    const std::byte* from = columns;
    int64_t bytes = line_bytes_;
    int64_t turn = 0;
    for (const Pass& pass : stage_.passes_) {
      std::array<const std::byte*, kMostFolded> taps;
      int64_t count = 0;
      for (; count < pass.taps.count; ++count) {
        taps[count] = from + std::min(count * pass.taps.step, pass.taps.span) * pixel_bytes_;
      }
      if (pass.merged > 0) {
        const ElementPart& part = element[pass.merged];
        const Reach& had = element[pass.merged - 1].rows;
        std::byte* const taller = line(kColumnLines + static_cast<int64_t>(pass.merged % 2));
        fold_rows(columns + margin_, RowList(middle - part.rows.before, middle - had.before),
                  RowList(middle + had.after + 1, middle + part.rows.after + 1), taller + margin_);
        columns = taller;
        taps[count++] = taller + element.front().columns.beyond(part.columns).before * pixel_bytes_;
      }
      bytes -= pass.taps.span * pixel_bytes_;
      if (&pass == &stage_.passes_.back()) {
        folds_.lines(taps.data(), count, bytes, out);
      } else {
        std::byte* const to = scratch_ + (kPassLines + turn) * pitch_;
        folds_.lines(taps.data(), count, round_up(bytes, kCacheLine), to);
        from = to;
        turn = 1 - turn;
      }
    }
  }

  const MorphologyStage& stage_;
  const Rows& rows_;
  Folds folds_;
  int64_t pixel_bytes_;
  int64_t pitch_;
  int64_t line_bytes_;
  std::byte* scratch_;
  std::byte* lines_;
  /// A line has `margin_` bytes left of the image, and then `inside_` bytes from `offset_` of a
  /// row.
  int64_t margin_;
  int64_t inside_;
  int64_t offset_;
  std::array<const std::byte*, kBlockRows + kLongestElementSide> all_rows_;
};

void MorphologyStage::run_directly(const Folds& folds, const Rows& rows, int64_t top,
                                   const MutableImageView& out) const {
  const int64_t pixel_bytes = input().pixel_bytes();
  const int64_t count = std::ssize(few_points_);
  const Extension& axis = window().columns;
  const int64_t width = out.shape.width;
  const int64_t begin = std::clamp<int64_t>(-axis.start, 0, width);
  const int64_t end =
      std::clamp<int64_t>(axis.full_length - axis.start - (window().width - 1), begin, width);

  // The columns whose windows are inside the image are one run, and each other is a run of its own.
  struct Run {
    int64_t left;
    int64_t bytes;
    std::array<int64_t, kMostDirectPoints> offsets;
  };
  std::array<Run, kMostDirectPoints> runs;
  size_t run_count = 0;
  for (int64_t x = 0; x < width;) {
    const int64_t right = x == begin ? std::max(end, x + 1) : x + 1;
    Run& run = runs[run_count++];
    run.left = x;
    run.bytes = (right - x) * pixel_bytes;
    for (int64_t i = 0; i < count; ++i) {
      run.offsets[i] = source_column(x + few_points_[i].x) * pixel_bytes;
    }
    x = right;
  }
  std::array<const std::byte*, kMostDirectPoints> window_rows;
  std::array<const std::byte*, kMostDirectPoints> taps;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t i = 0; i < window().height; ++i) window_rows[i] = rows[top + y + i];
    for (const Run& run : std::span(runs).first(run_count)) {
      for (int64_t i = 0; i < count; ++i) taps[i] = window_rows[few_points_[i].y] + run.offsets[i];
      folds.lines(taps.data(), count, run.bytes, out.at(y, run.left));
    }
  }
}

void MorphologyStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                          Workspace& workspace) const {
  const Rows rows = rows_for(in, top, out.shape.height);
  bool are_plain = input().dtype == DType::kFloat32;
  for (int64_t y = 0; are_plain && y < out.shape.height + window().height - 1; ++y) {
    are_plain = are_plain_floats(rows[top + y], input().row_bytes());
  }
  const Folds folds = folds_for(are_plain ? DType::kInt32 : input().dtype, extreme_);
  if (!few_points_.empty()) {
    run_directly(folds, rows, top, out);
    return;
  }
  const int64_t row_bytes = out.shape.row_bytes();
  const int64_t step = tile_bytes();
  for (int64_t first = 0; first < row_bytes; first += step) {
    Tile tile(*this, folds, rows, top, first, std::min(step, row_bytes - first), workspace.scratch);
    for (int64_t y = 0; y < out.shape.height; y += kBlockRows) {
      tile.make_block(top + y, std::min(kBlockRows, out.shape.height - y), out.at(y) + first,
                      out.strides.row_bytes);
    }
  }
}

}  // namespace pixlane::detail
