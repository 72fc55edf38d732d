#include "stages/enhance/histogram.h"

#include <algorithm>
#include <mutex>
#include <optional>

#include "stages/enhance/counts.h"
#include "stages/enhance/kernels.h"
#include "stages/enhance/pair_counts.h"
#include "stages/enhance/rules.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

uint32_t level_at(const ImageView& in, int64_t y, int64_t x, int channel) {
  return in.shape.dtype == DType::kUint8 ? value_at<uint8_t>(in, y, x, channel)
                                         : value_at<uint16_t>(in, y, x, channel);
}

Shape histogram_shape(const Shape& image) {
  return {image.channels, levels_of(image.dtype), 1, DType::kInt64,
          image.layout == Layout::kHw ? Layout::kVector : Layout::kHw};
}

}  // namespace

Shape CountingStage::counts_shape() const {
  return {input().channels, levels_of(input().dtype), 1, DType::kUint32};
}

std::vector<int64_t> CountingStage::counts_of(const ImageView& in) const {
  const int64_t levels = counts_shape().width;
  std::vector<int64_t> counts(in.shape.channels * levels);
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      for (int c = 0; c < in.shape.channels; ++c) ++counts[c * levels + level_at(in, y, x, c)];
    }
  }
  return counts;
}

Needs CountingStage::needs() const {
  const int64_t pairs = PairCounts::suits(input()) ? PairCounts::bytes_for(input().channels) : 0;
  return {.access = Access::kSurvey,
          .scratch_bytes = counts_shape().bytes() + pairs,
          .held_bytes = 3 * counts_shape().bytes()};
}

CountingStage::Counts::Counts(const Shape& input)
    : input_(input), counts_(input.channels * levels_of(input.dtype)) {}

void CountingStage::Counts::add(RowSource& in, int64_t top, int64_t bottom) {
  if (input_.height * input_.width < (input_.dtype == DType::kUint8 ? 2048 : 65536)) {
    // Clearing and adding up counts of its own would take a thread longer than counting.
    const std::scoped_lock lock(mutex_);
    for_each_strip(input_, top, bottom,
                   [&](int64_t y, int64_t count) { count_few(in.rows(y, count), counts_); });
    return;
  }
  std::vector<uint32_t> own(counts_.size());
  const int64_t most_rows = UINT32_MAX / input_.width;
  for (; top < bottom; top += most_rows) {
    Shape part = input_;
    part.height = std::min(most_rows, bottom - top);
    std::optional<PairCounts> pairs;
    if (PairCounts::suits(part)) pairs.emplace(own);
    for_each_strip(input_, top, top + part.height, [&](int64_t y, int64_t count) {
      pairs ? pairs->add(in.rows(y, count)) : count_levels(in.rows(y, count), own);
    });
    if (pairs) pairs->finish();
    const std::scoped_lock lock(mutex_);
    for (size_t i = 0; i < own.size(); ++i) counts_[i] += std::exchange(own[i], 0);
  }
}

std::unique_ptr<Survey> CountingStage::start_survey() const {
  return std::make_unique<Counts>(input());
}

HistogramStage::HistogramStage(const Shape& input) : CountingStage(input, histogram_shape(input)) {}

void HistogramStage::reference(const ImageView& in, const MutableImageView& out) const {
  const std::vector<int64_t> all = counts_of(in);
  for (int64_t c = 0; c < out.shape.height; ++c) {
    for (int64_t level = 0; level < out.shape.width; ++level) {
      set_value(out, c, level, 0, all[c * out.shape.width + level]);
    }
  }
}

void HistogramStage::run(RowSource& /*in*/, int64_t top, const MutableImageView& out,
                         Workspace& workspace) const {
  const std::vector<int64_t>& counts = workspace.survey_as<Counts>().counts();
  for (int64_t c = 0; c < out.shape.height; ++c) {
    std::memcpy(out.at(c), &counts[(top + c) * out.shape.width], out.shape.row_bytes());
  }
}

void HistogramStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView scratch = views.scratch;
  const ImageView all = take_from(scratch, counts_shape());
  add_counting(jobs, views.in, 1, {input().height, input().width}, all);
  jobs.add(variant_of(EnhanceKernel::kSetCounts),
           CountsJob{work_in_items(all, views.out, all.shape.width), 1}, all, views.out);
}

std::vector<uint16_t> EqualizeStage::tables_of(const std::vector<int64_t>& counts) const {
  const int64_t levels = counts_shape().width;
  const int64_t pixels = input().height * input().width;
  const auto bytes = static_cast<int>(size_of(input().dtype));
  std::vector<uint16_t> tables(colours_of(input()) * levels);
  for (int64_t first = 0; first < std::ssize(tables); first += levels) {
    const int64_t* const own = &counts[first];
    const int64_t lowest = *std::find_if(own, own + levels, [](int64_t each) { return each > 0; });
    // Its division would otherwise be most of a small image's time.
    const float share = bytes == 1 && lowest < pixels ? share_of_255(pixels - lowest) : 0;
    for (int64_t level = 0, so_far = 0; level < levels; ++level) {
      if (own[level] == 0) continue;
      so_far += own[level];
      tables[first + level] = share > 0 ? equalized_byte(so_far - lowest, share)
                                        : equalized(level, so_far, lowest, pixels, bytes);
    }
  }
  return tables;
}

void EqualizeStage::reference(const ImageView& in, const MutableImageView& out) const {
  const std::vector<uint16_t> tables = tables_of(counts_of(in));
  const ImageView part = cut_view(in, {made()});
  with_type(in.shape.dtype, [&]<class T>(T) {
    for (int64_t y = 0; y < out.shape.height; ++y) {
      for (int64_t x = 0; x < out.shape.width; ++x) {
        for (int c = 0; c < out.shape.channels; ++c) {
          uint32_t level = level_at(part, y, x, c);
          if (c < colours_of(in.shape)) level = tables[c * levels_of(in.shape.dtype) + level];
          set_value(out, y, x, c, static_cast<T>(level));
        }
      }
    }
  });
}

class EqualizeStage::Tables final : public Counts {
 public:
  explicit Tables(const EqualizeStage& stage) : Counts(stage.input()), stage_(stage) {}
  void finish() override { tables_ = stage_.tables_of(counts()); }
  [[nodiscard]] const uint16_t* data() const { return tables_.data(); }

 private:
  const EqualizeStage& stage_;
  std::vector<uint16_t> tables_;
};

std::unique_ptr<Survey> EqualizeStage::start_survey() const {
  return std::make_unique<Tables>(*this);
}

void EqualizeStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                        Workspace& workspace) const {
  const ImageView rows = in.rows(made().top + top, out.shape.height);
  look_up_colours(workspace.survey_as<Tables>().data(),
                  cut_view(rows, {{0, made().left, rows.shape.height, made().width}}), out);
}

void EqualizeStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_look_up(jobs, views, EnhanceKernel::kEqualizeTable);
}

void CountingStage::add_look_up(Jobs& jobs, const DeviceViews& views, EnhanceKernel tabling,
                                bool is_autocontrast, Table following) const {
  const Shape& shape = input();
  ImageView scratch = views.scratch;
  const ImageView all = take_from(scratch, counts_shape());
  const ImageView tables =
      take_from(scratch, {colours_of(shape), all.shape.width, 1, DType::kUint16});
  add_counting(jobs, views.in, 1, {shape.height, shape.width}, all);
  EqualizeJob job{work_in_tiles(all, tables, 1, all.shape.width),
                  static_cast<uint32_t>(shape.height * shape.width),
                  shape.channels,
                  colours_of(shape),
                  static_cast<int32_t>(size_of(shape.dtype)),
                  is_autocontrast ? 1 : 0};
  jobs.add(variant_of(tabling), job, all, tables, {std::move(following)});
  jobs.next_phase();
  ImageView in = cut_view(views.in, {made()});
  ImageView out = views.out;
  join_rows(in, out);
  job.work = work_in_items(in, out, divide_up<int64_t>(out.shape.width * shape.channels, 4));
  jobs.add(variant_of(EnhanceKernel::kEqualize), job, in, out, {}, &tables);
}

}  // namespace pixlane::detail
