#include "stages/convolve/float_box.h"

#include <algorithm>
#include <cstring>

#include "core/numbers.h"
#include "stages/convolve/convolve_device.h"

namespace pixlane::detail {
namespace {

float mean_of(const Blocks& blocks, int64_t first, const auto& value) {
  const int64_t end = blocks.end_for(first);
  float tail = 0;
  float head = 0;
  for (int64_t i = end; i-- > first;) tail += value(i);
  for (int64_t i = end; i < first + blocks.side; ++i) head += value(i);
  return (tail + head) * blocks.scale();
}

/// The values from one line of the scratch to the next. They fill an odd number of cache lines, so
/// that the lines do not compete for the same sets of the cache.
int64_t pitch_for(int64_t values) { return round_up<int64_t>(values + 16, 32) + 16; }

}  // namespace

void FloatBoxStage::reference(const ImageView& in, const MutableImageView& out) const {
  std::vector<float> line(out.shape.width + window().width - 1);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int c = 0; c < out.shape.channels; ++c) {
      for (int64_t x = 0; x < std::ssize(line); ++x) {
        line[x] = mean_of(down(), y, [&](int64_t row) { return extended<float>(in, row, x, c); });
      }
      for (int64_t x = 0; x < out.shape.width; ++x) {
        set_value(out, y, x, c, mean_of(along(), x, [&](int64_t i) { return line[i]; }));
      }
    }
  }
}

void FloatBoxStage::prepare_for_cpu() {
  margins_ = Margins(*this);
  zeros_.resize(margins_.count());
}

Needs FloatBoxStage::needs() const {
  // After the kernels' lines come a row of heads, and a row of tails for each window that starts in
  // one block.
  const int64_t sums = 1 + std::min<int64_t>(window().height, output().height);
  const int64_t values =
      4 * kMeanRows * pitch_for(margins_.line_values()) + sums * pitch_for(margins_.count());
  return {.scratch_bytes = values * int64_t{sizeof(float)}, .strip_rows = halo_strip_rows()};
}

void FloatBoxStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                        Workspace& workspace) const {
  const Blocks blocks = down();
  const int64_t count = margins_.count();
  const int64_t pitch = pitch_for(margins_.line_values());
  auto* const lines = reinterpret_cast<float*>(workspace.scratch);
  float* const heads = lines + 4 * kMeanRows * pitch;
  // No window starts below the output's last row, so the rows there are summed into that row's
  // tail.
  const auto tails = [&](int64_t y) {
    const int64_t end = std::min(blocks.end_for(y), output().height);
    return heads + std::max<int64_t>(end - y, 1) * pitch_for(count);
  };
  const Rows rows = rows_for(in, top, out.shape.height);
  const auto row = [&](int64_t y) {
    const auto* const found = reinterpret_cast<const float*>(rows[y]);
    return found != nullptr ? found + margins_.first() : zeros_.data();
  };
  // Vectors go past the ends of lines, where there should be ordinary numbers.
  if (workspace.held_end == 0) std::fill(lines, heads, 0.0F);
  for (int64_t i = 0; i < out.shape.height; ++i) {
    const int64_t y = top + i;
    const int64_t end = blocks.end_for(y);
    const int64_t last = y + blocks.side - 1;
    if (last < end || y == 0 || y != workspace.held_end) {
      for (int64_t k = end; k-- > y;) {
        add_floats(k + 1 < end ? tails(k + 1) : zeros_.data(), row(k), count, tails(k));
      }
      std::fill_n(heads, count, 0.0F);
      for (int64_t k = end; k < last; ++k) add_floats(heads, row(k), count, heads);
    }
    workspace.held_end = y + 1;
    const int64_t waiting = i % kMeanRows;
    float* const line = lines + waiting * pitch;
    mean_down(last < end ? zeros_.data() : row(last), tails(y), blocks.scale(), count, heads,
              line + margins_.place());
    margins_.fill(line);
    if (waiting + 1 == kMeanRows || i + 1 == out.shape.height) {
      mean_along(lines, pitch, along(), rows_of(out, i - waiting, waiting + 1));
    }
  }
}

int64_t FloatBoxStage::device_scratch_bytes() const { return between_shape(*this).bytes(); }

void FloatBoxStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_means(jobs, views, *this);
}

}  // namespace pixlane::detail
