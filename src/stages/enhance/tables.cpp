#include "stages/enhance/tables.h"

#include <algorithm>
#include <mutex>

#include "stages/copy/copy.h"
#include "stages/enhance/counts.h"
#include "stages/enhance/rules.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

std::optional<BitRule> bit_rule_of(const LevelTable& table) {
  const bool inverts = table[255] < table[0] || table[255] == 0;
  const auto first_changed =
      std::ranges::find_if(table, [level = 0](uint16_t value) mutable { return value != level++; });
  for (const BitRule rule :
       {BitRule{table[255], 0, 0},
        BitRule{255, static_cast<uint8_t>(inverts ? first_changed - table.begin() : 0), 255}}) {
    int level = 0;
    while (level < 256 && table[level] == rule.of(level)) ++level;
    if (level == 256) return rule;
  }
  return std::nullopt;
}

/// Pillow's doubles fall short of a few whole numbers, which become the exceptions. Returns nothing
/// if there are so many that a look-up is quicker.
std::optional<LinearRule> linear_rule_of(const LevelTable& tables, const Extremes& extremes,
                                         const Shape& shape) {
  constexpr size_t kMostExceptions = 12;
  LinearRule rule;
  for (int c = 0; c < shape.channels; ++c) {
    const auto set = [&](LinearRule::Lanes& lanes, int value) {
      for (size_t i = c; i < lanes.size(); i += shape.channels) lanes[i] = value;
    };
    const bool changes = c < colours_of(shape) && extremes.low[c] < extremes.high[c];
    const int low = changes ? extremes.low[c] : 0;
    const int range = changes ? extremes.high[c] - low : 255;
    const int slope = divide_up(255 << 16, range);
    set(rule.low, low);
    set(rule.whole, slope >> 16);
    set(rule.fraction[0], slope & 255);
    set(rule.fraction[1], slope >> 8 & 255);
    size_t found = 0;
    for (int above = 1; changes && above <= range; ++above) {
      if (tables[256 * c + low + above] == above * slope >> 16) continue;
      if (found == kMostExceptions) return std::nullopt;
      if (found == rule.exceptions.size()) rule.exceptions.emplace_back();
      set(rule.exceptions[found++], low + above);
    }
  }
  return rule;
}

/// `stride` entries lie from one colour's table to the next.
void look_up_plainly(std::span<const uint16_t> tables, int64_t stride, int colours,
                     const ImageView& in, const MutableImageView& out) {
  with_type(in.shape.dtype, [&]<class T>(T) {
    for (int64_t y = 0; y < out.shape.height; ++y) {
      for (int64_t x = 0; x < out.shape.width; ++x) {
        for (int c = 0; c < out.shape.channels; ++c) {
          T value = value_at<T>(in, y, x, c);
          if (c < colours) value = tables[c * stride + static_cast<int64_t>(value)];
          set_value(out, y, x, c, value);
        }
      }
    }
  });
}

Table device_table(const LevelTable& table) {
  if (table.empty()) return nullptr;
  return std::make_shared<const std::vector<int32_t>>(table.begin(), table.end());
}

}  // namespace

LevelTable TableStage::table() const {
  if (!table_.empty() || !rule_) return table_;
  LevelTable table(levels_of(input().dtype));
  for (int level = 0; level < std::ssize(table); ++level) table[level] = rule_->of(level);
  return table;
}

void TableStage::follow_with(std::span<const uint16_t> next) {
  table_ = table();
  rule_.reset();
  for (uint16_t& value : table_) value = next[value];
}

void TableStage::reference(const ImageView& in, const MutableImageView& out) const {
  if (input().dtype != DType::kFloat32) {
    look_up_plainly(table(), 0, colours(), in, out);
    return;
  }
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      for (int c = 0; c < out.shape.channels; ++c) {
        const auto value = value_at<float>(in, y, x, c);
        set_value(out, y, x, c, c < colours() ? mapped_float(value, levels_, threshold_) : value);
      }
    }
  }
}

void TableStage::prepare_for_cpu() {
  if (input().dtype == DType::kUint8 && !rule_) rule_ = bit_rule_of(table_);
}

void TableStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                     Workspace& /*workspace*/) const {
  const int channels = out.shape.channels;
  const bool kernel_keeps = keeps_last_ && (channels == 2 || channels == 4);
  const MappedRows rows{in.rows(top, out.shape.height), out, kernel_keeps ? channels : 0};
  if (rule_) {
    apply_bit_rule(*rule_, rows);
  } else if (table_.empty()) {
    map_floats(levels_, threshold_, rows);
  } else {
    look_up_alike(table_.data(), rows);
  }
  if (keeps_last_ && !kernel_keeps) {
    copy_pixels(plane_of(rows.in, channels - 1), plane_of(out, channels - 1));
  }
}

void TableStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Shape& shape = input();
  if (shape.dtype == DType::kFloat32) {
    jobs.require_exact_floats("mapping the values of a float32 image");
  }
  ImageView in = views.in;
  ImageView out = views.out;
  join_rows(in, out);
  const MapLevelsJob job{
      work_in_items(in, out, divide_up<int64_t>(out.shape.width * shape.channels, 4)),
      shape.channels,
      colours(),
      static_cast<int32_t>(size_of(shape.dtype)),
      levels_,
      threshold_};
  jobs.add(variant_of(EnhanceKernel::kMapLevels), job, in, out, {device_table(table())});
}

void SpreadLevelsStage::follow_with(std::span<const uint16_t> next) {
  for (uint16_t& value : following_) value = next[value];
  if (following_.empty()) following_.assign(next.begin(), next.end());
}

LevelTable SpreadLevelsStage::tables_of(std::span<const int64_t> counts) const {
  const int64_t levels = counts_shape().width;
  LevelTable tables;
  tables.reserve(colours_of(input()) * levels);
  for (int c = 0; c < colours_of(input()); ++c) {
    const std::span<const int64_t> own = counts.subspan(c * levels, levels);
    int low = 0;
    auto high = static_cast<int>(levels - 1);
    while (own[low] == 0) ++low;
    while (own[high] == 0) --high;
    int64_t below = 0;
    for (int level = 0; level < levels; below += own[level++]) {
      const uint32_t value =
          method_ == Method::kAutocontrast
              ? autocontrasted(level, low, high, static_cast<int>(size_of(input().dtype)))
              : equalized_by_pillow(level, below, own[high], input().height * input().width);
      tables.push_back(following_.empty() ? static_cast<uint16_t>(value) : following_[value]);
    }
  }
  return tables;
}

void SpreadLevelsStage::reference(const ImageView& in, const MutableImageView& out) const {
  look_up_plainly(tables_of(counts_of(in)), counts_shape().width, colours(), cut_view(in, {made()}),
                  out);
}

class SpreadLevelsStage::FromCounts final : public Counts {
 public:
  explicit FromCounts(const SpreadLevelsStage& stage) : Counts(stage.input()), stage_(stage) {}
  void finish() override { tables = stage_.tables_of(counts()); }

  LevelTable tables;

 private:
  const SpreadLevelsStage& stage_;
};

/// Vectors find the extremes some ten times as fast as anything counts.
class SpreadLevelsStage::FromExtremes final : public Survey {
 public:
  explicit FromExtremes(const SpreadLevelsStage& stage) : stage_(stage) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    Extremes own;
    for_each_strip(stage_.input(), top, bottom,
                   [&](int64_t y, int64_t count) { widen_extremes(in.rows(y, count), own); });
    const std::scoped_lock lock(mutex_);
    for (size_t c = 0; c < kKernelChannels; ++c) {
      extremes_.low[c] = std::min(extremes_.low[c], own.low[c]);
      extremes_.high[c] = std::max(extremes_.high[c], own.high[c]);
    }
  }

  void finish() override {
    std::array<int64_t, size_t{256} * kKernelChannels> present{};
    for (size_t c = 0; c < kKernelChannels; ++c) {
      present[256 * c + extremes_.low[c]] = present[256 * c + extremes_.high[c]] = 1;
    }
    tables = stage_.tables_of(present);
    if (stage_.following_.empty() &&
        std::cmp_greater_equal(stage_.output().row_bytes(), LinearRule::kPeriod)) {
      rule = linear_rule_of(tables, extremes_, stage_.input());
    }
  }

  LevelTable tables;
  std::optional<LinearRule> rule;

 private:
  const SpreadLevelsStage& stage_;
  std::mutex mutex_;
  Extremes extremes_;
};

std::unique_ptr<Survey> SpreadLevelsStage::start_survey() const {
  if (needs_only_extremes()) return std::make_unique<FromExtremes>(*this);
  return std::make_unique<FromCounts>(*this);
}

void SpreadLevelsStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                            Workspace& workspace) const {
  const ImageView rows = cut_view(in.rows(made().top + top, out.shape.height),
                                  {{0, made().left, out.shape.height, made().width}});
  if (!needs_only_extremes()) {
    look_up_colours(workspace.survey_as<FromCounts>().tables.data(), rows, out);
    return;
  }
  const auto& found = workspace.survey_as<FromExtremes>();
  found.rule ? apply_linear_rule(*found.rule, rows, out)
             : look_up_colours(found.tables.data(), rows, out);
}

void SpreadLevelsStage::encode(Jobs& jobs, const DeviceViews& views) const {
  if (method_ == Method::kAutocontrast) jobs.require_doubles("autocontrast");
  add_look_up(jobs, views, EnhanceKernel::kPillowTable, method_ == Method::kAutocontrast,
              device_table(following_));
}

}  // namespace pixlane::detail
