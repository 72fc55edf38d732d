#include "stages/enhance/local.h"

#include <mutex>

#include "stages/enhance/counts.h"
#include "stages/enhance/kernels.h"
#include "stages/enhance/rules.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

void add_squares(uint64_t squares, Moments& moments) {
  moments.squares_high += squares >> 32;
  moments.squares_low += squares & UINT32_MAX;
}

template <class T>
Moments moments_of(const ImageView& in) {
  Moments moments{static_cast<uint64_t>(in.shape.height * in.shape.width), 0, 0, 0};
  for (int64_t y = 0; y < in.shape.height; ++y) {
    uint64_t squares = 0;
    for (int64_t x = 0; x < in.shape.width; ++x) {
      const auto value = static_cast<uint64_t>(value_at<T>(in, y, x, 0));
      moments.sum += value;
      squares += value * value;
    }
    add_squares(squares, moments);
  }
  return moments;
}

bool is_within(const WindowSums& sums, const std::array<int64_t, 4>& bounds, uint64_t area) {
  const auto values = static_cast<int64_t>(sums.values);
  const auto spread = static_cast<int64_t>(area * sums.squares - sums.values * sums.values);
  return values >= bounds[0] && values <= bounds[1] && spread >= bounds[2] && spread <= bounds[3];
}

}  // namespace

std::array<int64_t, 4> LocalStage::bounds_of(const Moments& moments) const {
  std::array<int64_t, 4> bounds{};
  for (int i = 0; i < 4; ++i) {
    bounds[i] =
        local_bound(moments, int64_t{window().height} * window().width, rule_.multiples[i], i);
  }
  return bounds;
}

void LocalStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(in.shape.dtype, [&]<class T>(T) {
    const std::array<int64_t, 4> bounds = bounds_of(moments_of<T>(in));
    const int64_t side = window().width;
    for_each_window(in, [&](int64_t y, int64_t x, uint32_t value, const WindowSums& sums) {
      if (is_within(sums, bounds, side * side)) {
        value = gained(value, rule_.gain, rule_.white);
      }
      set_value(out, y, x, 0, static_cast<T>(value));
    });
  });
}

/// Sums the image's moments, and then works out which pixels are enhanced, and to what.
class LocalStage::Choice final : public Survey {
 public:
  explicit Choice(const LocalStage& stage) : stage_(stage) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    Moments own{};
    for_each_strip(stage_.input(), top, bottom,
                   [&](int64_t y, int64_t count) { add_moments(in.rows(y, count), own); });
    const std::scoped_lock lock(mutex_);
    moments_.pixels += (bottom - top) * stage_.input().width;
    moments_.sum += own.sum;
    moments_.squares_high += own.squares_high;
    add_squares(own.squares_low, moments_);
  }
  void finish() override {
    choice_.side = stage_.window().width;
    choice_.bounds = stage_.bounds_of(moments_);
    choice_.gained.resize(levels_of(stage_.input().dtype));
    const LocalRule& rule = stage_.rule_;
    for (uint32_t level = 0; level < choice_.gained.size(); ++level) {
      choice_.gained[level] = gained(level, rule.gain, rule.white);
    }
  }
  [[nodiscard]] const LocalChoice& choice() const { return choice_; }

 private:
  const LocalStage& stage_;
  std::mutex mutex_;
  Moments moments_{};
  LocalChoice choice_;
};

std::unique_ptr<Survey> LocalStage::start_survey() const { return std::make_unique<Choice>(*this); }

void LocalStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                     Workspace& workspace) const {
  const LocalChoice& choice = workspace.survey_as<Choice>().choice();
  slide_down(in, top, out, workspace,
             [&](const LocalLines& lines, const ImageView& row, std::byte* to) {
               enhance_row(choice, lines, row, to);
             });
}

std::array<Shape, 3> LocalStage::device_parts() const {
  // Tiles that are 32 quads wide, or as wide as a narrower image, are never fewer than the real
  // ones.
  const int64_t tiles = divide_up<int64_t>(input().width, int64_t{4} * 32) *
                        divide_up<int64_t>(input().height, kTileItems / 32);
  return {Shape{4, 1, 1, DType::kInt64}, Shape{tiles, 2, 1, DType::kInt64}, column_sums_shape()};
}

int64_t LocalStage::device_scratch_bytes() const {
  int64_t bytes = 0;
  for (const Shape& part : device_parts()) bytes += room_for(part);
  return bytes;
}

void LocalStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView scratch = views.scratch;
  const std::array<Shape, 3> parts = device_parts();
  const ImageView bounds = take_from(scratch, parts[0]);
  const ImageView moments = take_from(scratch, parts[1]);
  const ImageView columns = take_from(scratch, parts[2]);
  const int32_t side = window().width;
  LocalJob job{};
  job.window = window();
  std::ranges::copy(rule_.multiples, job.multiples);
  job.gain = rule_.gain;
  job.white = rule_.white;
  job.pixels = input().height * input().width;
  job.columns_offset = columns.data - bounds.data;
  job.value_bytes = static_cast<int32_t>(size_of(input().dtype));

  job.work = work_in_quads(views.in, views.in);
  job.work.out = address_of(moments).offset;
  job.moment_tiles = static_cast<int32_t>(job.work.tiles);
  jobs.add(variant_of(EnhanceKernel::kMoments), job, views.in, moments);
  add_column_sums(jobs, views.in, columns, kSumBoth);
  jobs.next_phase();
  job.work = work_in_tiles(moments, bounds, 1, 1);
  jobs.add(variant_of(EnhanceKernel::kLocalBounds), job, moments, bounds);
  jobs.next_phase();
  const ImageView in = middles_of(views.in);
  job.run = std::max(side, 8);
  job.work = work_in_items(in, views.out, divide_up<int64_t>(output().width, job.run));
  jobs.add(variant_of(EnhanceKernel::kLocalEnhance), job, in, views.out, {}, &bounds);
}

}  // namespace pixlane::detail
