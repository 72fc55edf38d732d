#include "stages/convolve/box.h"

#include <bit>
#include <cstring>

#include "core/numbers.h"
#include "stages/convolve/convolve_device.h"

namespace pixlane::detail {
namespace {

template <class T>
void average_plainly(const WindowStage& stage, const BoxMean& mean, const ImageView& in,
                     int channel, const MutableImageView& out) {
  const Window& window = stage.window();
  std::vector<int64_t> columns(out.shape.width + window.width - 1);
  const auto add_row = [&](int64_t y, int64_t sign) {
    for (int64_t x = 0; x < std::ssize(columns); ++x) {
      columns[x] += sign * stage.extended<T>(in, y, x, channel);
    }
  };
  for (int64_t y = 0; y < window.height - 1; ++y) add_row(y, 1);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    add_row(y + window.height - 1, 1);
    int64_t sum = 0;
    for (int64_t x = 0; x < window.width - 1; ++x) sum += columns[x];
    for (int64_t x = 0; x < out.shape.width; ++x) {
      sum += columns[x + window.width - 1];
      set_value(out, y, x, channel, saturate<T>(mean.of(sum)));
      sum -= columns[x];
    }
    add_row(y, -1);
  }
}

Division division_of(const BoxMean& mean) {
  return {static_cast<int32_t>(mean.area), mean.form == BoxMean::Form::kScaled ? mean.scale : 0};
}

}  // namespace

BoxMean::BoxMean(int64_t pixels, DType dtype)
    : area(pixels), start(area / 2), scale(static_cast<float>(1 / static_cast<double>(area))) {
  if (dtype == DType::kUint8 && area <= 256) {
    form = Form::kSmall;
    // OpenCV multiplies by a reciprocal of 23 bits, which is this division, with this quirk.
    if (std::has_single_bit(static_cast<uint64_t>(area))) ++start;
  } else if (area <= (dtype == DType::kUint8 ? 1 << 23 : 1 << 15)) {
    form = Form::kScaled;
    start = 0;
  }
}

int64_t BoxMean::of(int64_t sum) const {
  return form == Form::kScaled ? round_even(static_cast<float>(sum) * scale) : (sum + start) / area;
}

void BoxStage::reference(const ImageView& in, const MutableImageView& out) const {
  const auto average =
      in.shape.dtype == DType::kUint8 ? average_plainly<uint8_t> : average_plainly<uint16_t>;
  for (int c = 0; c < out.shape.channels; ++c) average(*this, mean_, in, c, out);
}

void BoxStage::prepare_for_cpu() {
  margins_ = Margins(*this);
  if (window().border == kJobConstant) zeros_.resize(input().row_bytes());
}

int64_t BoxStage::line_bytes() const {
  return 128 + round_up<int64_t>((margins_.line_values() + kBoxSlack) * 4, 64);
}

void BoxStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                   Workspace& workspace) const {
  const DType dtype = input().dtype;
  std::byte* const first = workspace.scratch + 64;
  // So that `move_box` stores whole vectors.
  const int64_t skew = -margins_.place() * (mean_.form == BoxMean::Form::kSmall ? 2 : 4) & 63;
  const BoxLines lines{first, first + line_bytes() + skew, first + 2 * line_bytes()};
  const Rows rows = rows_for(in, top, out.shape.height);
  const auto row = [&](int64_t y) {
    const std::byte* const found = rows[y];
    return found != nullptr ? found + margins_.first() * size_of(dtype) : zeros_.data();
  };
  const int64_t reach = window().height - 1;
  if (workspace.held_end == 0 || workspace.held_end != top) {
    std::memset(workspace.scratch, 0, needs().scratch_bytes);
    for (int64_t y = top; y < top + reach; ++y) {
      move_box(mean_, dtype, row(y), nullptr, margins_.count(), 0, lines);
    }
  }
  for (int64_t y = 0; y < out.shape.height; ++y) {
    move_box(mean_, dtype, row(top + y + reach), row(top + y), margins_.count(), margins_.place(),
             lines);
    mean_.form == BoxMean::Form::kSmall ? margins_.fill(reinterpret_cast<uint16_t*>(lines.line))
                                        : margins_.fill(reinterpret_cast<uint32_t*>(lines.line));
    box_means(mean_, out.shape, window().width, lines, out.at(y));
  }
  workspace.held_end = top + out.shape.height;
}

Convolution BoxStage::convolution() const {
  const Window& box = window();
  return {mean_.form == BoxMean::Form::kLarge ? Summing::kWide : Summing::kShort,
          {box.height, 1, std::vector(box.height, 1)},
          Pass{1, box.width, std::vector(box.width, 1), mean_.start}};
}

int64_t BoxStage::device_scratch_bytes() const {
  return convolution_scratch_bytes(*this, convolution(), division_of(mean_));
}

void BoxStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_convolution(jobs, views, *this, convolution(), division_of(mean_));
}

}  // namespace pixlane::detail
