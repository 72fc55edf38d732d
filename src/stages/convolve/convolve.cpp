#include "stages/convolve/convolve.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/convolve/convolve_device.h"
#include "stages/convolve/convolve_job.h"

namespace pixlane::detail {
namespace {

template <class T, class Sum>
T stored_as(Sum sum) {
  if constexpr (std::is_same_v<T, float>) {
    return sum;
  } else {
    return saturate<T>(sum);
  }
}

/// The sum of one window of `value(y, x)`, rounded as the pass says.
template <class T, class Real = float>
auto correlate(const Pass& pass, const auto& value) {
  if constexpr (std::is_same_v<T, float>) {
    Real sum = 0;
    for (int64_t top = 0; top < pass.height; top += kBlockRows) {
      for (int64_t x = 0; x < pass.width; ++x) {
        for (int64_t y = top; y < std::min(top + kBlockRows, pass.height); ++y) {
          sum += Real{std::bit_cast<float>(pass.at(y, x))} * value(y, x);
        }
      }
    }
    return static_cast<float>(sum);
  } else {
    int64_t sum = 0;
    for (int64_t y = 0; y < pass.height; ++y) {
      for (int64_t x = 0; x < pass.width; ++x) sum += int64_t{pass.at(y, x)} * value(y, x);
    }
    return pass.result(sum);
  }
}

/// The last rows of a chunk are made with others, whose windows go on this much further.
constexpr int64_t kWideSlack = 4;

int64_t between_bytes(Summing summing) {
  if (summing == Summing::kFloat) return sizeof(float);
  return summing == Summing::kShort ? sizeof(int16_t) : sizeof(double);
}

}  // namespace

/// Some rows of the output, and what they are made from.
struct ConvolveStage::Chunk {
  const Rows& rows;
  int64_t top;
  MutableImageView out;
  std::byte* scratch;
  int64_t rows_read;

  [[nodiscard]] const std::byte** pointers() const {
    return reinterpret_cast<const std::byte**>(scratch);
  }
  /// Points at `place(k, row)` for each row. The two after the last repeat it: they get no weight
  /// in any row that is kept.
  void point(const auto& place) const {
    for (int64_t k = 0; k < rows_read; ++k) pointers()[k] = place(k, rows[top + k]);
    std::fill_n(pointers() + rows_read, 2, pointers()[rows_read - 1]);
  }
  /// The rows from `y` on, with `spare` for those past the last. The input that the next two will
  /// add is wanted soon.
  [[nodiscard]] OutputRows targets(int64_t y, int64_t x, int64_t spare) const {
    OutputRows to{};
    for (int64_t i = 0; i < 4; ++i) {
      to.rows[i] = y + i < out.shape.height ? out.at(y + i, x) : scratch + spare;
    }
    const int64_t next = y + rows_read - out.shape.height + 2;
    for (int64_t i = 0; i < 2; ++i) to.soon[i] = pointers()[std::min(next + i, rows_read - 1)];
    return to;
  }
};

ConvolveStage::ConvolveStage(const Shape& shape, Convolution convolution, Border border)
    : WindowStage(shape, convolution.size(), border), convolution_(std::move(convolution)) {}

void ConvolveStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(in.shape.dtype, [&]<class T>(T) {
    const std::optional<Pass>& second = convolution_.second;
    std::vector<std::conditional_t<std::is_same_v<T, float>, float, int64_t>> line(
        out.shape.width + (second ? second->width - 1 : 0));
    for (int64_t y = 0; y < out.shape.height; ++y) {
      for (int c = 0; c < out.shape.channels; ++c) {
        for (int64_t x = 0; x < std::ssize(line); ++x) {
          const auto value = [&](int64_t row, int64_t column) {
            return extended<T>(in, y + row, x + column, c);
          };
          line[x] = convolution_.summing == Summing::kDouble
                        ? correlate<T, double>(convolution_.first, value)
                        : correlate<T>(convolution_.first, value);
        }
        for (int64_t x = 0; x < out.shape.width; ++x) {
          const auto value = [&](int64_t /*row*/, int64_t column) { return line[x + column]; };
          set_value(out, y, x, c, stored_as<T>(second ? correlate<T>(*second, value) : line[x]));
        }
      }
    }
  });
}

void ConvolveStage::prepare_for_cpu() {
  const Shape& shape = input();
  const auto& [summing, first, second] = convolution_;
  fourier_ = FourierCorrelation::if_chosen(*this, convolution_);
  if (summing == Summing::kDouble) return;
  first_ = row_pair_filter(summing, first, shape, second ? Turn::kFirst : Turn::kOnly);
  if (second) {
    second_ = row_pair_filter(summing, *second, shape, Turn::kSecond);
    margins_ = Margins(*this);
  }
  if (window().border == kJobConstant) zeros_.resize(shape.row_bytes());

  const auto padded = [](int64_t bytes) { return round_up<int64_t>(bytes, 64); };
  const int64_t rows = kChunkRows + window().height + kWideSlack;
  // A patch has the windows of fewer columns than the window's width and a run together.
  const int64_t patch_columns = first.width == 1 ? kRunValues : 2 * (first.width + kRunValues);
  places_.spare_row = padded(rows * int64_t{sizeof(void*)});
  places_.lines = places_.spare_row + padded(output().row_bytes());
  places_.line_bytes = padded((margins_.line_values() + kRunValues) * between_bytes(summing) + 32);
  places_.patch_pitch = patch_columns * shape.pixel_bytes();
  if (first_.widen != nullptr) {
    const int64_t values = kBlockValues + first.width * shape.channels + kRunValues;
    places_.line_bytes = padded(values * size_of(shape.dtype));
    places_.patch_pitch = padded(values * first_.wide_bytes);
  }
  places_.patch = places_.lines + 2 * places_.line_bytes;
  places_.end = padded(places_.patch + (rows + 2) * places_.patch_pitch);
}

void ConvolveStage::in_one_pass(const Chunk& chunk) const {
  const int64_t width = output().width;
  const int64_t reach = window().width - 1;
  const auto filter = [&](int64_t left, int64_t right) {
    for (int64_t y = 0; y < chunk.out.shape.height; y += 2) {
      first_(chunk.pointers() + y, (right - left) * window().channels,
             chunk.targets(y, left, places_.spare_row));
    }
  };
  // These columns' windows are inside the input, and are read in place.
  const Extension& columns = window().columns;
  int64_t begin = std::clamp<int64_t>(-columns.start, 0, width);
  int64_t end = std::clamp(columns.full_length - columns.start - reach, begin, width);
  if ((end - begin) * window().channels >= kRunValues) {
    const int64_t offset = source_column(begin) * input().pixel_bytes();
    chunk.point([&](int64_t /*k*/, const std::byte* row) {
      return row != nullptr ? row + offset : zeros_.data();
    });
    filter(begin, end);
  } else {
    begin = end = width;
  }
  for (const auto& ends : {std::pair{int64_t{0}, begin}, std::pair{end, width}}) {
    if (ends.first == ends.second) continue;
    chunk.point([&](int64_t k, const std::byte* row) {
      std::byte* const copy = chunk.scratch + places_.patch + k * places_.patch_pitch;
      extend(row, ends.first, ends.second - ends.first + reach, copy);
      return copy;
    });
    filter(ends.first, ends.second);
  }
}

void ConvolveStage::in_one_widened_pass(const Chunk& chunk) const {
  const int64_t channels = window().channels;
  const int64_t each = first_.rows_made / 2;
  const int64_t pitch = places_.patch_pitch;
  std::byte* const patch = chunk.scratch + places_.patch + 2 * pitch;
  const std::array lines{chunk.scratch + places_.lines,
                         chunk.scratch + places_.lines + places_.line_bytes};
  const int64_t rows = chunk.rows_read + kWideSlack + 1;
  for (int64_t k = 0; k < rows; ++k) chunk.pointers()[k] = patch + k * pitch;
  for (int64_t left = 0; left < output().width; left += kBlockValues / channels) {
    const int64_t width = std::min(kBlockValues / channels, output().width - left);
    const int64_t columns = width + window().width - 1;
    for (int64_t k = 0; k < rows; k += each) {
      for (int64_t i = 0; i < each && k + i < chunk.rows_read; ++i) {
        extend(chunk.rows[chunk.top + k + i], left, columns, lines[i]);
      }
      first_.widen(lines.data(), columns * channels, patch + k * pitch, pitch);
    }
    // The next block's columns are wanted soon, of the rows that no chunk has read yet.
    const int64_t next =
        std::max<int64_t>(source_column(left + columns - 1), 0) * input().pixel_bytes();
    for (int64_t y = 0; y < chunk.out.shape.height; y += first_.rows_made) {
      OutputRows to = chunk.targets(y, left, places_.spare_row);
      for (int64_t i = 0; i < 2; ++i) {
        const std::byte* const row =
            chunk.rows[chunk.top + std::min(y + i + window().height - 1, chunk.rows_read - 1)];
        if (row != nullptr) to.soon[i] = row + next;
      }
      first_(chunk.pointers() + y, width * channels, to);
    }
  }
}

void ConvolveStage::in_two_passes(const Chunk& chunk) const {
  const int64_t value_bytes = size_of(input().dtype);
  chunk.point([&](int64_t k, const std::byte* row) -> const std::byte* {
    row = row != nullptr ? row + margins_.first() * value_bytes : zeros_.data();
    if (margins_.count() >= kRunValues) return row;
    std::byte* const copy = chunk.scratch + places_.patch + k * places_.patch_pitch;
    std::memcpy(copy, row, margins_.count() * value_bytes);
    return copy;
  });
  const Summing summing = convolution_.summing;
  const int64_t place = margins_.place() * between_bytes(summing);
  // The first pass stores whole vectors.
  std::byte* const first = chunk.scratch + places_.lines + (-place & 31);
  const std::array lines{first, first + places_.line_bytes};
  for (int64_t y = 0; y < chunk.out.shape.height; y += 2) {
    const OutputRows to = chunk.targets(y, 0, places_.spare_row);
    first_(chunk.pointers() + y, margins_.count(),
           {{lines[0] + place, lines[1] + place}, {to.rows[0], to.rows[1]}});
    for (std::byte* const line : lines) {
      if (summing == Summing::kShort) {
        margins_.fill(reinterpret_cast<int16_t*>(line),
                      static_cast<int16_t>(convolution_.first.result(0)));
      } else if (summing == Summing::kWide) {
        margins_.fill(reinterpret_cast<double*>(line));
      } else {
        margins_.fill(reinterpret_cast<float*>(line));
      }
    }
    second_(lines.data(), output().width * window().channels, to);
  }
}

void ConvolveStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                        Workspace& workspace) const {
  const Rows rows = rows_for(in, top, out.shape.height);
  if (fourier_ && fourier_->takes(out.shape.height)) {
    fourier_->run(rows, top, out, workspace.scratch + places_.end);
    return;
  }
  // Runs go past the ends of short lines and patches, where there should be ordinary numbers.
  if (std::exchange(workspace.held_end, 1) == 0) std::memset(workspace.scratch, 0, places_.end);
  for (int64_t y = 0; y < out.shape.height; y += kChunkRows) {
    if (y > 0) InterruptScope::poll();
    const int64_t count = std::min(kChunkRows, out.shape.height - y);
    const Chunk chunk{rows, top + y, rows_of(out, y, count), workspace.scratch,
                      count + window().height - 1};
    if (convolution_.second) {
      in_two_passes(chunk);
    } else {
      first_.widen != nullptr ? in_one_widened_pass(chunk) : in_one_pass(chunk);
    }
  }
}

int64_t ConvolveStage::device_scratch_bytes() const {
  return convolution_scratch_bytes(*this, convolution_);
}

void ConvolveStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_convolution(jobs, views, *this, convolution_);
}

}  // namespace pixlane::detail
