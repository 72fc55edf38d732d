#include "stages/lbp/histogram.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/enhance/counts.h"
#include "stages/lbp/kernels.h"

namespace pixlane::detail {
namespace {

static_assert(static_cast<int>(Norm::kHellinger) == kJobHellinger &&
              static_cast<int>(Norm::kNone) == kJobCounts);

/// The cell that `position` is in.
int64_t cell_at(int64_t position, int64_t length, int64_t cells) {
  return ((position + 1) * cells - 1) / length;
}

template <class Code>
void count_plainly(const ImageView& codes, const Table& bins, std::span<uint32_t> counts) {
  for (int64_t y = 0; y < codes.shape.height; ++y) {
    const std::span row(reinterpret_cast<const Code*>(codes.at(y)), codes.shape.width);
    if (bins == nullptr) {
      for (const Code code : row) ++counts[code];
    } else {
      for (const Code pattern : row) ++counts[(*bins)[pattern]];
    }
  }
}

void count_codes(const ImageView& codes, const Table& bins, std::span<uint32_t> counts) {
  if (codes.shape.dtype == DType::kUint16) {
    count_plainly<uint16_t>(codes, bins, counts);
  } else if (bins == nullptr && std::ssize(counts) <= std::min<int64_t>(codes.shape.width, 64)) {
    count_by_comparing(codes, counts);
  } else {
    count_plainly<uint8_t>(codes, bins, counts);
  }
}

}  // namespace

std::vector<LbpHistogramStage::Scale> LbpHistogramStage::scales_of(const LbpHistogram& op) {
  std::vector<Scale> scales;
  int64_t before = 0;
  for (const LbpScale& scale : op.scales) {
    const auto points = static_cast<int>(scale.points);
    scales.push_back({circle_of(scale, op.method),
                      op.method == LbpMethod::kRor ? rotation_bins(points) : nullptr,
                      bins_of(points, op.method), before});
    before += scales.back().bins;
  }
  return scales;
}

int LbpHistogramStage::reach_of(std::span<const Scale> scales) {
  int reach = 0;
  for (const Scale& scale : scales) reach = std::max(reach, scale.circle->reach);
  return reach;
}

LbpHistogramStage::LbpHistogramStage(const Shape& gray, const LbpHistogram& op)
    : LbpHistogramStage(gray, op, scales_of(op)) {}

LbpHistogramStage::LbpHistogramStage(const Shape& gray, const LbpHistogram& op,
                                     std::vector<Scale> scales)
    : PatternStage(
          gray,
          {1, (scales.back().bins_before + scales.back().bins) * op.grid.height * op.grid.width, 1,
           DType::kFloat32, Layout::kVector},
          reach_of(scales), op.compat),
      scales_(std::move(scales)),
      grid_{static_cast<int32_t>(gray.height), static_cast<int32_t>(gray.width),
            static_cast<int32_t>(op.grid.height), static_cast<int32_t>(op.grid.width)},
      norm_(op.norm) {}

void LbpHistogramStage::normalise(std::span<const int64_t> counts,
                                  const MutableImageView& out) const {
  for (const Scale& scale : scales_) {
    for (int cell = 0; cell < cells(); ++cell) {
      const int64_t pixels = pixels_in_cell(grid_, cell);
      for (int64_t i = start_of(scale, cell); i < start_of(scale, cell + 1); ++i) {
        set_value(out, 0, i, 0, normalised(counts[i], pixels, static_cast<int>(norm_)));
      }
    }
  }
}

void LbpHistogramStage::reference(const ImageView& in, const MutableImageView& out) const {
  std::vector<int64_t> counts(output().width);
  for (const Scale& scale : scales_) {
    const Circle& circle = *scale.circle;
    for (int64_t y = 0; y < grid_.height; ++y) {
      for (int64_t x = 0; x < grid_.width; ++x) {
        const int64_t cell = cell_at(y, grid_.height, grid_.cells_down) * grid_.cells_across +
                             cell_at(x, grid_.width, grid_.cells_across);
        const uint32_t code =
            code_of(pattern_at(in, circle, y, x), circle.points, static_cast<int>(circle.method));
        const int64_t bin =
            scale.bins_of_patterns != nullptr ? (*scale.bins_of_patterns)[code] : int64_t{code};
        ++counts[start_of(scale, cell) + bin];
      }
    }
  }
  normalise(counts, out);
}

int64_t LbpHistogramStage::tile_bytes() const {
  int64_t most = 0;
  for (const Scale& scale : scales_) {
    most = std::max(most, LbpTile::scratch_bytes(*scale.circle, input()));
  }
  return round_up<int64_t>(most, 64);
}

Needs LbpHistogramStage::needs() const {
  return {.access = Access::kSurvey,
          .scratch_bytes = tile_bytes() + 4 * output().width / grid_.cells_down,
          .held_bytes = 8 * output().width,
          .strip_rows = strip_rows()};
}

void LbpHistogramStage::count_strip(RowSource& in, const Rect& strip, std::span<uint32_t> counts,
                                    std::byte* scratch) const {
  const Rows rows = rows_for(in, strip.top, strip.height);
  for (const Scale& scale : scales_) {
    const auto count_tile = [&](const Rect& part, const ImageView& codes) {
      for (int64_t x = part.left; x < part.right();) {
        const auto cell = static_cast<int>(cell_at(x, grid_.width, grid_.cells_across));
        const int64_t end =
            std::min<int64_t>(cell_start(cell + 1, grid_.width, grid_.cells_across), part.right());
        count_codes(
            cut_view(codes, {{0, x - part.left, part.height, end - x}}), scale.bins_of_patterns,
            counts.subspan(scale.bins_before * grid_.cells_across + cell * scale.bins, scale.bins));
        x = end;
      }
    };
    const Circle& circle = *scale.circle;
    for_each_tile(rows, strip, circle,
                  scale.bins_of_patterns != nullptr ? LbpMethod::kDefault : circle.method, scratch,
                  count_tile);
  }
}

class LbpHistogramStage::Counts final : public Survey {
 public:
  explicit Counts(const LbpHistogramStage& stage) : stage_(stage), counts_(stage.output().width) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    const LbpGrid& grid = stage_.grid_;
    const Buffer scratch(stage_.needs().scratch_bytes);
    const std::span own(reinterpret_cast<uint32_t*>(scratch.data() + stage_.tile_bytes()),
                        counts_.size() / grid.cells_down);
    while (top < bottom) {
      const auto row = static_cast<int>(cell_at(top, grid.height, grid.cells_down));
      const int64_t end = std::min({bottom, top + UINT32_MAX / grid.width,
                                    int64_t{cell_start(row + 1, grid.height, grid.cells_down)}});
      std::ranges::fill(own, 0);
      for (int64_t y = top; y < end; y += LbpTile::kRows) {
        InterruptScope::poll();
        stage_.count_strip(in, {y, 0, std::min(LbpTile::kRows, end - y), grid.width}, own,
                           scratch.data());
      }
      const std::scoped_lock lock(mutex_);
      for (const Scale& scale : stage_.scales_) {
        int64_t* to = &counts_[stage_.start_of(scale, int64_t{row} * grid.cells_across)];
        for (const uint32_t count :
             own.subspan(scale.bins_before * grid.cells_across, scale.bins * grid.cells_across)) {
          *to++ += count;
        }
      }
      top = end;
    }
  }
  [[nodiscard]] std::span<const int64_t> counts() const { return counts_; }

 private:
  const LbpHistogramStage& stage_;
  std::mutex mutex_;
  std::vector<int64_t> counts_;
};

std::unique_ptr<Survey> LbpHistogramStage::start_survey() const {
  return std::make_unique<Counts>(*this);
}

void LbpHistogramStage::run(RowSource& /*in*/, int64_t /*top*/, const MutableImageView& out,
                            Workspace& workspace) const {
  normalise(workspace.survey_as<Counts>().counts(), out);
}

void LbpHistogramStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView counts = views.scratch;
  counts.shape = {1, output().width, 1, DType::kUint32};
  counts.strides = Strides::contiguous(counts.shape);
  const Size cell(divide_up(grid_.height, grid_.cells_down),
                  divide_up(grid_.width, grid_.cells_across));
  add_clearing(jobs, views.in, cell, counts);
  const auto part_of = [&](const ImageView& all, const Scale& scale) {
    return cut_view(all, {{0, start_of(scale, 0), 1, cells() * scale.bins}});
  };
  for (const Scale& scale : scales_) {
    add_job(jobs, kMakesCounts, *scale.circle, grid_, views.in, part_of(counts, scale));
  }
  jobs.next_phase();
  for (const Scale& scale : scales_) {
    const ImageView in = part_of(counts, scale);
    const ImageView out = part_of(views.out, scale);
    const LbpNormJob job{work_in_items(in, out, out.shape.width), grid_,
                         static_cast<int32_t>(scale.bins), static_cast<int32_t>(norm_)};
    jobs.add(lbp_kernels().normalise.variant({}), job, in, out);
  }
}

}  // namespace pixlane::detail
