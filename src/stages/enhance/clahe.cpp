#include "stages/enhance/clahe.h"

#include <algorithm>
#include <mutex>

#include "core/fail.h"
#include "stages/enhance/counts.h"
#include "stages/enhance/kernels.h"
#include "stages/enhance/rules.h"
#include "stages/survey.h"
#include "stages/window.h"

namespace pixlane::detail {
namespace {

/// The counts and the tables then take 384 MiB.
constexpr int64_t kMostEntries = int64_t{1} << 26;

int64_t reflected(int64_t index, int64_t length) {
  return border_index(index, length, Border::kReflect101);
}

uint32_t entry_at(const ImageView& in, int64_t y, int64_t x) {
  return in.shape.dtype == DType::kUint8 ? value_at<uint8_t>(in, y, x, 0)
                                         : node_above(value_at<uint16_t>(in, y, x, 0));
}

}  // namespace

ClaheStage::ClaheStage(const Shape& shape, double clip_limit, const Size& grid)
    : Stage(shape, shape), grid_(grid), entries_(shape.dtype == DType::kUint8 ? 256 : kClaheNodes) {
  if (tiles() > kMostEntries / entries_) {
    fail<LimitError>("grid has {}x{} tiles; for a {} image the limit is {} in all", grid.height,
                     grid.width, word(shape.dtype), kMostEntries / entries_);
  }
  // Unless the grid divides both sides, OpenCV pads both.
  const int64_t more = shape.height % grid.height == 0 && shape.width % grid.width == 0 ? 0 : 1;
  tile_ = {shape.height / grid.height + more, shape.width / grid.width + more};
  const int64_t pixels = tile_.height * tile_.width;
  if (pixels > INT32_MAX) {
    fail<LimitError>("a tile has {} pixels, and the limit is {}; use a finer grid", pixels,
                     INT32_MAX);
  }
  const double limit = std::clamp(clip_limit * static_cast<double>(pixels) / 256, 1.0, 0x1p31);
  clipping_ = {clip_limit > 0 ? static_cast<uint32_t>(limit) : UINT32_MAX,
               static_cast<float>(levels_of(shape.dtype) - 1) / static_cast<float>(pixels),
               static_cast<int32_t>(size_of(shape.dtype))};
  rows_ = {0, static_cast<int32_t>(grid.height), 1 / static_cast<float>(tile_.height)};
  columns_ = {0, static_cast<int32_t>(grid.width), 1 / static_cast<float>(tile_.width)};
}

Cut ClaheStage::plan(const Cut& wanted) {
  rows_.first = static_cast<int32_t>(wanted.rect.top);
  columns_.first = static_cast<int32_t>(wanted.rect.left);
  return Cut::of(input());
}

std::vector<uint16_t> ClaheStage::tables_of(const std::vector<uint32_t>& counts) const {
  std::vector<uint16_t> tables(counts.size());
  for (size_t i = 0; i < counts.size(); i += entries_) {
    clahe_table(&counts[i], clipping_, &tables[i]);
  }
  return tables;
}

void ClaheStage::reference(const ImageView& in, const MutableImageView& out) const {
  std::vector<uint32_t> counts(tiles() * entries_);
  for (int64_t y = 0; y < grid_.height * tile_.height; ++y) {
    for (int64_t x = 0; x < grid_.width * tile_.width; ++x) {
      ++counts[(y / tile_.height * grid_.width + x / tile_.width) * entries_ +
               entry_at(in, reflected(y, in.shape.height), reflected(x, in.shape.width))];
    }
  }
  const std::vector<uint16_t> tables = tables_of(counts);
  with_type(in.shape.dtype, [&]<class T>(T) {
    for (int y = 0; y < out.shape.height; ++y) {
      for (int x = 0; x < out.shape.width; ++x) {
        const auto value =
            static_cast<uint32_t>(value_at<T>(in, rows_.first + y, columns_.first + x, 0));
        set_value(out, y, x, 0,
                  static_cast<T>(clahe_value(tables.data(), columns_.tiles, tiles_around(rows_, y),
                                             tiles_around(columns_, x), value, sizeof(T))));
      }
    }
  });
}

void ClaheStage::prepare_for_cpu() {
  const auto padding = [](int64_t length, int64_t tiles, int64_t side) {
    std::vector<Padding> all;
    for (int64_t i = length; i < tiles * side; ++i) all.push_back({reflected(i, length), i / side});
    return all;
  };
  padding_rows_ = padding(input().height, grid_.height, tile_.height);
  padding_columns_ = padding(input().width, grid_.width, tile_.width);
  const auto width = static_cast<int>(output().width);
  for (int x = 0; x < round_up(width, 32); ++x) {
    const Between tiles = tiles_around(columns_, std::min(x, width - 1));
    // A pair is numbered by its second tile, but the last tile with itself comes after that.
    const int pair = tiles.first == tiles.second && tiles.first > 0 ? columns_.tiles : tiles.second;
    for_kernel_.first.push_back(
        static_cast<int32_t>((entries_ == 256 ? pair : tiles.first) * entries_));
    for_kernel_.second.push_back(static_cast<int32_t>(tiles.second * entries_));
    for_kernel_.share.push_back(tiles.share);
  }
}

void ClaheStage::count(const ImageView& rows, std::span<uint32_t> counts) const {
  for (int64_t left = 0; left < rows.shape.width; left += tile_.width) {
    const ImageView part = cut_view(
        rows, {{0, left, rows.shape.height, std::min(tile_.width, rows.shape.width - left)}});
    const std::span own = counts.subspan(left / tile_.width * entries_, entries_);
    if (rows.shape.dtype == DType::kUint8) {
      count_levels(part, own);
      continue;
    }
    for (int64_t y = 0; y < part.shape.height; ++y) {
      const auto* const row = reinterpret_cast<const uint16_t*>(part.at(y));
      for (int64_t x = 0; x < part.shape.width; ++x) ++own[node_above(row[x])];
    }
  }
  for (const auto [source, tile] : padding_columns_) {
    for (int64_t y = 0; y < rows.shape.height; ++y) {
      ++counts[tile * entries_ + entry_at(rows, y, source)];
    }
  }
}

/// Counts each tile's levels, and then turns the counts into the tiles' tables.
class ClaheStage::Tables final : public Survey {
 public:
  explicit Tables(const ClaheStage& stage)
      : stage_(stage), counts_(stage.tiles() * stage.entries_) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    const int64_t tile_height = stage_.tile_.height;
    std::vector<uint32_t> own(stage_.grid_.width * stage_.entries_);
    int64_t own_row = top / tile_height;
    const auto hand_in = [&] {
      const std::scoped_lock lock(mutex_);
      uint32_t* const all = &counts_[own_row * own.size()];
      for (size_t i = 0; i < own.size(); ++i) all[i] += std::exchange(own[i], 0);
    };
    const auto count = [&](const ImageView& rows, int64_t tile_row) {
      if (tile_row != own_row) hand_in();
      own_row = tile_row;
      stage_.count(rows, own);
    };
    for_each_strip(stage_.input(), top, bottom, [&](int64_t first, int64_t height) {
      const ImageView rows = in.rows(first, height);
      for (int64_t y = first; y < first + height;) {
        const int64_t end = std::min(first + height, round_up(y + 1, tile_height));
        count(rows_of(rows, y - first, end - y), y / tile_height);
        y = end;
      }
      for (const auto [source, tile] : stage_.padding_rows_) {
        if (source >= first && source < first + height) {
          count(rows_of(rows, source - first, 1), tile);
        }
      }
    });
    hand_in();
  }
  void finish() override { tables_ = stage_.tables_of(std::exchange(counts_, {})); }
  [[nodiscard]] const uint16_t* data() const { return tables_.data(); }

 private:
  const ClaheStage& stage_;
  std::mutex mutex_;
  std::vector<uint32_t> counts_;
  std::vector<uint16_t> tables_;
};

std::unique_ptr<Survey> ClaheStage::start_survey() const { return std::make_unique<Tables>(*this); }

void ClaheStage::pack(const uint16_t* tables, int64_t upper, int64_t lower, uint32_t* words) const {
  const int64_t row = grid_.width * entries_;
  const uint16_t* const above = tables + upper * row;
  const uint16_t* const below = tables + lower * row;
  if (entries_ != 256) {
    for (int64_t i = 0; i < row; ++i) words[i] = above[i] | uint32_t{below[i]} << 16;
    return;
  }
  for (int64_t pair = 0; pair <= grid_.width; ++pair) {
    const int64_t left = std::max<int64_t>(pair - 1, 0) * 256;
    const int64_t right = std::min(pair, grid_.width - 1) * 256;
    for (int64_t i = 0; i < 256; ++i) {
      words[pair * 256 + i] = above[left + i] | above[right + i] << 8 | below[left + i] << 16 |
                              uint32_t{below[right + i]} << 24;
    }
  }
}

void ClaheStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                     Workspace& workspace) const {
  auto* const words = reinterpret_cast<uint32_t*>(workspace.scratch);
  const ImageView rows = in.rows(rows_.first + top, out.shape.height);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const Between tiles = tiles_around(rows_, static_cast<int>(top + y));
    if (workspace.held_begin != tiles.first || workspace.held_end != tiles.second + 1) {
      pack(workspace.survey_as<Tables>().data(), tiles.first, tiles.second, words);
      workspace.held_begin = tiles.first;
      workspace.held_end = tiles.second + 1;
    }
    blend_tiles(words, for_kernel_, tiles.share,
                cut_view(rows, {{y, columns_.first, 1, out.shape.width}}), out.at(y));
  }
}

void ClaheStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView scratch = views.scratch;
  const ImageView counts = take_from(scratch, {tiles(), entries_, 1, DType::kUint32});
  const ImageView tables = take_from(scratch, {tiles(), entries_, 1, DType::kUint16});
  add_counting(jobs, views.in, grid_, tile_, counts);
  ClaheJob job{work_in_tiles(counts, tables, kGroupColumns, entries_), clipping_, rows_, columns_};
  jobs.add(variant_of(EnhanceKernel::kClaheTables), job, counts, tables);
  jobs.next_phase();
  const ImageView in =
      cut_view(views.in, {{rows_.first, columns_.first, output().height, output().width}});
  job.work = work_in_quads(in, views.out);
  jobs.add(variant_of(EnhanceKernel::kClahe), job, in, views.out, {}, &tables);
}

}  // namespace pixlane::detail
