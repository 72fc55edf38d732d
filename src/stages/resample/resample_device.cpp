// A resize's jobs for a device: the horizontal pass into scratch, then the vertical pass and the
// store. One kernel for both would repeat the horizontal pass for the rows that tiles share.
#include <algorithm>
#include <bit>

#include "core/numbers.h"
#include "stages/copy/copy_device.h"
#include "stages/resample/kernels.h"
#include "stages/resample/remembered.h"
#include "stages/resample/resample.h"
#include "stages/resample/resample_job.h"
#include "stages/store.h"

namespace pixlane::detail {
namespace {

int between_of(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::kFloat) return kBetweenFloats;
  return value_bytes_between(arithmetic) == 1 ? kBetweenBytes : kBetweenIntegers;
}

/// Whether the horizontal pass would only copy bytes.
bool keeps_columns(const ResamplePlan& plan) {
  return between_of(plan.arithmetic) == kBetweenBytes &&
         plan.request.width == plan.request.input.width && !plan.request.wanted.flip_x;
}

/// What the horizontal pass makes, without its place.
ImageView between_view(const ResamplePlan& plan) {
  const Shape shape{plan.rows.source_length, round_up<int64_t>(plan.columns.size(), 4),
                    plan.request.input.channels,
                    between_of(plan.arithmetic) == kBetweenBytes ? DType::kUint8 : DType::kFloat32};
  ImageView view(nullptr, shape);
  view.strides.row_bytes = round_up<int64_t>(shape.row_bytes(), 16);
  return view;
}

int32_t weight_bits(const Taps& taps, int64_t output, int64_t k) {
  return taps.real.empty() ? taps.fixed_of(output)[k]
                           : std::bit_cast<int32_t>(taps.real_of(output)[k]);
}

/// A table of `Run`s, and room for weights after them.
class TableBuilder {
 public:
  TableBuilder(std::span<const Run> runs, int64_t weights)
      : first_weight_(round_up<int64_t>(2 * std::ssize(runs), 4)), words_(first_weight_ + weights) {
    auto word = words_.begin();
    for (const Run& run : runs) {
      *word++ = run.first;
      *word++ = run.count;
    }
  }
  int32_t& weight(int64_t i) { return words_[first_weight_ + i]; }
  [[nodiscard]] int64_t weights_offset() const { return 4 * first_weight_; }
  Table finish() { return std::make_shared<const std::vector<int32_t>>(std::move(words_)); }

 private:
  int64_t first_weight_;
  std::vector<int32_t> words_;
};

/// The most columns for a tile of across.cl, or 0 if even four do not fit its local memory.
int32_t columns_per_tile(std::span<const Run> runs, int channels, int between) {
  const auto fits = [&](size_t columns) {
    for (size_t left = 0; left < runs.size(); left += columns) {
      const Run& a = runs[left];
      const Run& b = runs[std::min(left + columns, runs.size()) - 1];
      const int64_t quads =
          std::max(a.first + a.count, b.first + b.count) - (std::min(a.first, b.first) & ~3);
      if (quads * channels > kAcrossSourceWords) return false;
    }
    return true;
  };
  int32_t columns = kAcrossResultWords * (between == kBetweenBytes ? 4 : 1) / channels;
  // A group has up to eight teams of threads, and a multiple of eight keeps them all busy.
  while (columns > 0 && !fits(columns)) columns -= columns % 8 == 0 && columns > 8 ? 8 : 4;
  return columns;
}

/// A plan's weights as the device kernels take them, and their jobs without places.
struct DeviceTables {
  explicit DeviceTables(const ResamplePlan& plan) {
    if (!keeps_columns(plan)) build_across(plan);
    build_down(plan);
  }

  void build_across(const ResamplePlan& plan) {
    const Taps& taps = plan.columns;
    const Shape& input = plan.request.input;
    across.between = between_of(plan.arithmetic);
    across.channels = input.channels;
    across.in_row_bytes = static_cast<int32_t>(taps.source_length * input.pixel_bytes());
    across.rounds = plan.rounds_between ? 1 : 0;
    if (plan.arithmetic == Arithmetic::kOpencvLinear) across.shift = 4;
    if (across.between == kBetweenBytes) {
      across.shift = taps.shift;
      across.half_unit = 1 << (taps.shift - 1);
    }

    // The columns that fill the last quad repeat the last real one.
    const auto width = round_up<int64_t>(taps.size(), 4);
    const auto column = [&](int64_t x) { return plan.column_for(std::min(x, taps.size() - 1)); };
    std::vector<Run> runs(width);
    if (across.between != kBetweenFloats) {
      for (int64_t x = 0; x < width; ++x) {
        const int32_t first = taps.first[column(x)];
        runs[x] = {first / 4, divide_up(first % 4 + taps.count[column(x)], 4)};
        across.weights_step = std::max(across.weights_step, runs[x].count);
      }
      across.tile_columns = columns_per_tile(runs, input.channels, across.between);
    }
    const bool tiled = across.tile_columns > 0;
    if (!tiled) {
      for (int64_t x = 0; x < width; ++x) runs[x] = {taps.first[column(x)], taps.count[column(x)]};
      across.weights_step = static_cast<int32_t>(width);
    }

    TableBuilder table(runs, width * (tiled ? int64_t{4} * across.weights_step : taps.max_count));
    for (int64_t x = 0; x < width; ++x) {
      const int64_t i = column(x);
      const int64_t start = tiled ? 4 * x * across.weights_step + taps.first[i] % 4 : x;
      for (int64_t k = 0; k < taps.count[i]; ++k) {
        table.weight(start + k * (tiled ? 1 : width)) = weight_bits(taps, i, k);
      }
    }
    across.weights = table.weights_offset();
    across_table = table.finish();
  }

  void build_down(const ResamplePlan& plan) {
    const Taps& taps = plan.rows;
    switch (plan.arithmetic) {
      case Arithmetic::kFloat: break;
      case Arithmetic::kOpencvBox: down.box_scale = plan.box_scale; break;
      case Arithmetic::kOpencvInteger: down.shift = 2 * taps.shift; break;
      case Arithmetic::kOpencvLinear:
        down.shift = 2;
        down.is_opencv_linear = 1;
        break;
      default: down.shift = taps.shift;
    }
    down.half_unit = 1 << down.shift >> 1;

    std::vector<Run> runs(taps.size());
    for (int64_t y = 0; y < taps.size(); ++y) runs[y] = {taps.first[y], taps.count[y]};
    TableBuilder table(runs, taps.size() * taps.stride);
    for (int64_t i = 0; i < taps.size() * taps.stride; ++i) {
      table.weight(i) = weight_bits(taps, 0, i);
    }
    down.weights = table.weights_offset();
    down.weights_step = static_cast<int32_t>(taps.stride);
    down_table = table.finish();
  }

  AcrossJob across{};
  Table across_table;  ///< Null if there is no horizontal pass.
  DownJob down{};
  Table down_table;
};

Table table_of(const std::vector<int64_t>& positions, int64_t unit) {
  std::vector<int32_t> words(positions.size());
  std::ranges::transform(positions, words.begin(), [unit](int64_t position) {
    return static_cast<int32_t>(position / unit);
  });
  return std::make_shared<const std::vector<int32_t>>(std::move(words));
}

}  // namespace

int64_t ResampleStage::device_scratch_bytes() const {
  const ImageView between = between_view(*plan_);
  return keeps_columns(*plan_) ? 0 : between.shape.height * between.strides.row_bytes;
}

void ResampleStage::encode(Jobs& jobs, const DeviceViews& views) const {
  if (input().dtype == DType::kFloat32) jobs.require_exact_floats("resizing in float32");
  const auto tables = remembered<DeviceTables>(plan_->request, *plan_);
  ImageView between = views.in;
  if (tables->across_table) {
    between = between_view(*plan_);
    between.data = views.scratch.data;
    between.memory = views.scratch.memory;
    AcrossJob job = tables->across;
    const bool tiled = job.tile_columns > 0;
    job.work = tiled ? work_in_tiles(views.in, between, kAcrossRows, job.tile_columns)
                     : work_in_items(views.in, between, between.shape.width);
    jobs.add(tiled ? resample_kernels().resample_across.variant({input().channels})
                   : resample_kernels().resample_across_directly.variant({size_of(input().dtype)}),
             job, views.in, between, {tables->across_table});
    jobs.next_phase();
  }
  const Store store =
      views.store != nullptr ? views.store->store() : Store::unchanged(output().dtype);
  DownJob job = tables->down;
  job.work = work_in_quads(between, views.out);
  job.sink = store.sink_for(views.out, jobs);
  jobs.add(
      resample_kernels().resample_down.variant({between_of(plan_->arithmetic), input().channels}),
      job, between, views.out, {tables->down_table, store.table});
}

int64_t NearestStage::device_scratch_bytes() const { return Gathers::scratch_bytes(output()); }

void NearestStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Table columns = table_of(column_offsets_, input().pixel_bytes());
  const Table rows = table_of(rows_, 1);
  Gathers gathers(jobs, views.scratch);
  gathers.add(views.in, views.out, [&](Gather& gather, int /*first*/) {
    gather.columns = columns;
    gather.rows = rows;
  });
  gathers.finish();
}

}  // namespace pixlane::detail
