#include "stages/measure/sharpness.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/measure/kernels.h"
#include "stages/measure/sums.h"

namespace pixlane::detail {
namespace {

using enum SharpnessMethod;

/// Adds one pixel's terms. `at(dy, dx)` is a neighbour.
template <class At>
void add_terms(SharpnessMethod method, const At& at, PatchSums& sums) {
  const double centre = at(0, 0);
  const std::array near{at(-1, 0), at(1, 0), at(0, -1), at(0, 1)};
  const double sides = (near[0] + near[1]) + (near[2] + near[3]);
  if (method == kAbsDiff || method == kSquaredDiff) {
    for (const double other : near) {
      sums[0] +=
          method == kAbsDiff ? std::abs(centre - other) : (centre - other) * (centre - other);
    }
  } else if (method != kRobust) {
    const double laplacian = 4 * centre - sides;
    sums[0] += laplacian * laplacian;
    if (method == kLaplacianVariance) sums[1] += laplacian;
  } else {
    const double far = (at(-2, 0) + at(2, 0)) + (at(0, -2) + at(0, 2));
    const double knights = ((at(-2, -1) + at(-2, 1)) + (at(2, -1) + at(2, 1))) +
                           ((at(-1, -2) + at(-1, 2)) + (at(1, -2) + at(1, 2)));
    const double falling = at(1, 1) - at(-1, -1);
    const double rising = at(-1, 1) - at(1, -1);
    const double corners = (at(-1, -1) + at(1, 1)) + (at(-1, 1) + at(1, -1));
    // The Laplacian after a 3x3 binomial blur, Sobel's slopes, and Immerkær's measure of noise.
    const double bend = (8 * centre + 2 * (sides - far)) - knights;
    const double across = 2 * (near[3] - near[2]) + (falling + rising);
    const double down = 2 * (near[1] - near[0]) + (falling - rising);
    const double grain = (4 * centre + corners) - 2 * sides;
    sums[0] += bend * bend;
    sums[1] += across * across;
    sums[1] += down * down;
    sums[2] += grain * grain;
  }
}

double above_zero(double value) { return value < 0 ? 0 : value; }

/// scores.cl does the same.
double score_of(SharpnessMethod method, const PatchSums& sums, double rows, double columns,
                bool is_rounded) {
  const double pixels = rows * columns;
  if (method == kLaplacianVariance) {
    return above_zero(sums[0] - sums[1] * sums[1] / pixels) / pixels;
  }
  if (method != kRobust) return sums[0] / pixels;
  // White noise adds its variance to each sum, times that filter's squared weights: 104, 24 and 36.
  // The rest keeps a tile of noise alone near 0: a few standard errors, and a floor for the slopes.
  // Rounding turns a slope into steps, which are no edges though the measure of noise misses them.
  const double noise = std::max(sums[2], is_rounded ? 6 * pixels : 0) / 36;
  const double bends = above_zero(sums[0] - 104 * noise * (1 + 8 / rows + 8 / columns));
  const double slopes = above_zero(sums[1] - 24 * noise) + 0.75 * noise;
  return slopes == 0 ? 0 : bends / (4 * slopes);
}

Shape shape_of_scores(const std::optional<Size>& grid) {
  if (!grid) return {1, 1, 1, DType::kFloat64, Layout::kScalar};
  return {grid->height, grid->width, 1, DType::kFloat64, Layout::kHw};
}

}  // namespace

double sum_of_columns(std::span<const double> columns) {
  std::array<double, kPatchLanes> lanes{};
  for (size_t i = 0; i < columns.size(); i += kItemColumns) {
    const auto item = columns.subspan(i, std::min<size_t>(kItemColumns, columns.size() - i));
    lanes[i / kItemColumns % kPatchLanes] += std::accumulate(item.begin(), item.end(), 0.0);
  }
  return std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

PatchSums sum_patch_reference(SharpnessMethod method, const ImageView& image, const Rect& patch) {
  std::array<std::array<double, size_t{kPatchItems} * kByteItemColumns>, kPatchSums> columns;
  with_type(image.shape.dtype, [&]<class T>(T) {
    for (int64_t x = patch.left; x < patch.right(); ++x) {
      PatchSums column{};
      for (int64_t y = patch.top; y < patch.bottom(); ++y) {
        const auto at = [&](int dy, int dx) -> double {
          return value_at<T>(image, y + dy, x + dx, 0);
        };
        add_terms(method, at, column);
      }
      for (int i = 0; i < kPatchSums; ++i) columns[i][x - patch.left] = column[i];
    }
  });
  PatchSums sums;
  for (int i = 0; i < kPatchSums; ++i) {
    sums[i] = sum_of_columns(std::span(columns[i]).first(patch.width));
  }
  return sums;
}

SharpnessStage::Axis::Axis(int64_t length, int64_t tiles, int64_t margin, int64_t longest_patch)
    : per_tile(divide_up(divide_up(length, tiles), longest_patch)) {
  const auto edge = [&](int64_t tile) {
    return std::clamp(tile * length / tiles, margin, length - margin);
  };
  std::vector<int32_t> all(tiles * per_tile + 1);
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    const int64_t tile = i / per_tile;
    all[i] =
        static_cast<int32_t>(std::min(edge(tile) + i % per_tile * longest_patch, edge(tile + 1)));
  }
  edges = std::make_shared<const std::vector<int32_t>>(std::move(all));
}

SharpnessStage::SharpnessStage(const Shape& gray, SharpnessMethod method,
                               const std::optional<Size>& grid)
    : Stage(gray, shape_of_scores(grid)), method_(method) {}

Cut SharpnessStage::plan(const Cut& /*wanted*/) {
  const Shape& gray = input();
  const int64_t item = gray.dtype == DType::kUint8 ? kByteItemColumns : kItemColumns;
  rows_ = {gray.height, output().height, margin_of(method_), kPatchRows};
  columns_ = {gray.width, output().width, margin_of(method_), kPatchItems * item};
  return Cut::of(gray);
}

Rect SharpnessStage::patch_at(int64_t row, int64_t column) const {
  return {rows_.start(row), columns_.start(column), rows_.length(row), columns_.length(column)};
}

void SharpnessStage::score(std::span<const PatchSums> sums, int64_t top,
                           const MutableImageView& out) const {
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      const int64_t first_row = (top + y) * rows_.per_tile;
      const int64_t first_column = x * columns_.per_tile;
      PatchSums total{};
      for (int64_t row = first_row; row < first_row + rows_.per_tile; ++row) {
        for (const PatchSums& patch :
             sums.subspan(row * columns_.patches() + first_column, columns_.per_tile)) {
          for (int i = 0; i < kPatchSums; ++i) total[i] += patch[i];
        }
      }
      const auto rows = static_cast<double>(rows_.length(first_row, rows_.per_tile));
      const auto columns = static_cast<double>(columns_.length(first_column, columns_.per_tile));
      set_value(out, y, x, 0,
                with_plain_nan(
                    score_of(method_, total, rows, columns, input().dtype != DType::kFloat32)));
    }
  }
}

void SharpnessStage::reference(const ImageView& in, const MutableImageView& out) const {
  std::vector<PatchSums> sums;
  for (int64_t row = 0; row < rows_.patches(); ++row) {
    for (int64_t column = 0; column < columns_.patches(); ++column) {
      sums.push_back(sum_patch_reference(method_, in, patch_at(row, column)));
    }
  }
  score(sums, 0, out);
}

/// Sums every patch. A patch belongs to the band that has its first row, so the halo below a band
/// is up to a patch high.
class SharpnessStage::Patches final : public Survey {
 public:
  explicit Patches(const SharpnessStage& stage)
      : stage_(stage), sums_(stage.rows_.patches() * stage.columns_.patches()) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    const Axis& rows = stage_.rows_;
    const int64_t columns = stage_.columns_.patches();
    const int64_t margin = margin_of(stage_.method_);
    for (int64_t row = std::ranges::lower_bound(*rows.edges, top) - rows.edges->begin();
         row < rows.patches() && rows.start(row) < bottom; ++row) {
      if (rows.length(row) == 0) continue;
      InterruptScope::poll();
      const ImageView strip = in.rows(rows.start(row) - margin, rows.length(row) + 2 * margin);
      for (int64_t column = 0; column < columns; ++column) {
        Rect patch = stage_.patch_at(row, column);
        patch.top = margin;
        sums_[row * columns + column] = sum_patch(stage_.method_, strip, patch);
      }
    }
  }
  [[nodiscard]] std::span<const PatchSums> sums() const { return sums_; }

 private:
  const SharpnessStage& stage_;
  std::vector<PatchSums> sums_;
};

std::unique_ptr<Survey> SharpnessStage::start_survey() const {
  return std::make_unique<Patches>(*this);
}

void SharpnessStage::run(RowSource& /*in*/, int64_t top, const MutableImageView& out,
                         Workspace& workspace) const {
  score(workspace.survey_as<Patches>().sums(), top, out);
}

int64_t SharpnessStage::device_scratch_bytes() const {
  return rows_.patches() * columns_.patches() * int64_t{sizeof(PatchSums)};
}

void SharpnessStage::encode(Jobs& jobs, const DeviceViews& views) const {
  static_assert(static_cast<int>(kAbsDiff) == kJobAbsDiff &&
                static_cast<int>(kSquaredDiff) == kJobSquaredDiff &&
                static_cast<int>(kLaplacianVariance) == kJobLaplacianVariance &&
                static_cast<int>(kRobust) == kJobRobust);
  jobs.require_doubles("sharpness");
  if (input().dtype == DType::kFloat32) jobs.require_exact_floats("sharpness of a float32 image");
  ImageView sums = views.scratch;
  sums.shape = {rows_.patches(), columns_.patches(), kPatchSums, DType::kFloat64};
  sums.strides = Strides::contiguous(sums.shape);
  const auto value_bytes = static_cast<int32_t>(size_of(input().dtype));
  const auto method = static_cast<int32_t>(method_);
  jobs.add(
      measure_kernels().patches.variant({value_bytes == 1 ? 1 : 0, method_ == kRobust ? 1 : 0}),
      PatchesJob{work_in_tiles(views.in, sums, 1, 1), method, value_bytes}, views.in, sums,
      {rows_.edges, columns_.edges});
  jobs.next_phase();
  const ScoresJob job{work_in_items(sums, views.out, output().width), method,
                      static_cast<int32_t>(rows_.per_tile), static_cast<int32_t>(columns_.per_tile),
                      value_bytes < 4 ? 1 : 0};
  jobs.add(measure_kernels().scores.variant({}), job, sums, views.out,
           {rows_.edges, columns_.edges});
}

}  // namespace pixlane::detail
