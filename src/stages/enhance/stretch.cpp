#include "stages/enhance/stretch.h"

#include <atomic>

#include "stages/copy/copy.h"
#include "stages/enhance/counts.h"
#include "stages/enhance/rules.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

/// Finds the bits that any value has set.
class UsedBits final : public Survey {
 public:
  explicit UsedBits(const Shape& input) : input_(input) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    for_each_strip(input_, top, bottom, [&](int64_t y, int64_t count) {
      // Most 16-bit pictures show their depth at once.
      if (depth() < 16) used_ |= used_in(in.rows(y, count));
    });
  }
  [[nodiscard]] int depth() const { return depth_holding(used_); }

 private:
  static uint32_t used_in(const ImageView& rows) {
    return with_channels(rows.shape.channels, [&](auto channels) {
      constexpr int kColours = colours_of({.channels = channels});
      uint16_t used = 0;
      for (int64_t y = 0; y < rows.shape.height; ++y) {
        const auto* const row = reinterpret_cast<const uint16_t*>(rows.at(y));
        for (int64_t i = 0; i < rows.shape.width * channels; i += channels) {
          for (int c = 0; c < kColours; ++c) used |= row[i + c];
        }
      }
      return uint32_t{used};
    });
  }

  Shape input_;
  std::atomic<uint32_t> used_{0};
};

}  // namespace

void StretchStage::reference(const ImageView& in, const MutableImageView& out) const {
  const int colours = colours_of(in.shape);
  const std::vector<int64_t> counts = counts_of(in);
  uint32_t used = 0;
  for (int i = 0; i < colours << 16; ++i) used |= counts[i] > 0 ? i & UINT16_MAX : 0;
  const uint32_t white = (1U << depth_holding(used)) - 1;
  const ImageView part = cut_view(in, {made()});
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      for (int c = 0; c < out.shape.channels; ++c) {
        uint32_t value = value_at<uint16_t>(part, y, x, c);
        if (c < colours) value = (value * UINT16_MAX + white / 2) / white;
        set_value(out, y, x, c, static_cast<uint16_t>(value));
      }
    }
  }
}

std::unique_ptr<Survey> StretchStage::start_survey() const {
  return std::make_unique<UsedBits>(input());
}

void StretchStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                       Workspace& workspace) const {
  const ImageView rows = cut_view(in.rows(made().top + top, out.shape.height),
                                  {{0, made().left, out.shape.height, made().width}});
  const int depth = workspace.survey_as<UsedBits>().depth();
  if (depth == 16) {
    copy_pixels(rows, out);
    return;
  }
  const int64_t values = out.shape.width * out.shape.channels;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const auto* const from = reinterpret_cast<const uint16_t*>(rows.at(y));
    auto* const to = reinterpret_cast<uint16_t*>(out.at(y));
    for (int64_t i = 0; i < values; ++i) to[i] = static_cast<uint16_t>(stretched(from[i], depth));
  }
  if (const int kept = colours_of(out.shape); kept < out.shape.channels) {
    copy_pixels(plane_of(rows, kept), plane_of(out, kept));
  }
}

}  // namespace pixlane::detail
