#include "stages/convolve/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kMostTileValues = int64_t{1} << 18;
/// Times a tile's and the weights' Euclidean norms, it bounds a sum's error. Percival's bound
/// ("Rapid multiplication modulo the sum and difference of highly composite numbers", 2003) is
/// about half of this for the largest tile.
constexpr double kFourierError = 0x1p-43;

// These two are in nanoseconds on one core. Only their ratio matters.
double direct_cost(const Convolution& convolution, const Size& made, int channels) {
  double each = convolution.summing == Summing::kShort ? 0.0125 : 0.047;
  if (convolution.summing == Summing::kDouble) each = 0.07;
  return each * static_cast<double>(made.height * made.width * channels *
                                    std::ssize(convolution.first.weights));
}

double fourier_cost(const Size& tile, const Size& kernel, const Size& made, int channels) {
  const int64_t across = divide_up(made.width, tile.width - kernel.width + 1) * channels;
  const int64_t pairs =
      divide_up(made.height, tile.height - kernel.height + 1) * divide_up<int64_t>(across, 2);
  const auto values = static_cast<double>(tile.height * tile.width);
  return 0.55 * (static_cast<double>(pairs) + 0.5) * values * std::log2(values);
}

}  // namespace

std::unique_ptr<FourierCorrelation> FourierCorrelation::if_chosen(const WindowStage& stage,
                                                                  const Convolution& convolution) {
  const bool has_floats = convolution.summing == Summing::kDouble;
  if (!has_floats && (convolution.second || !convolution.first.ties_to_even)) return nullptr;
  const Shape& out = stage.output();
  const Size kernel = convolution.size();
  const auto least = [](int64_t side) {
    return std::bit_ceil<uint64_t>(std::max<int64_t>(side, 16));
  };
  double best_cost =
      has_floats ? HUGE_VAL : direct_cost(convolution, {out.height, out.width}, out.channels);
  std::optional<Size> best;
  for (auto height = static_cast<int64_t>(least(kernel.height)); height <= kMostTileValues;
       height *= 2) {
    for (auto width = static_cast<int64_t>(least(kernel.width)); height * width <= kMostTileValues;
         width *= 2) {
      const double cost =
          fourier_cost({height, width}, kernel, {out.height, out.width}, out.channels);
      if (cost >= best_cost) continue;
      best_cost = cost;
      best = Size(height, width);
    }
  }
  if (has_floats && !best) {
    fail<LimitError>("a kernel of {}x{} is too large", kernel.height, kernel.width);
  }
  return best ? std::make_unique<FourierCorrelation>(stage, convolution, *best) : nullptr;
}

FourierCorrelation::FourierCorrelation(const WindowStage& stage, const Convolution& convolution,
                                       const Size& tile)
    : stage_(stage),
      convolution_(convolution),
      tile_{
          tile,
          {tile.height - convolution.first.height + 1, tile.width - convolution.first.width + 1}} {
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t count = axis == 0 ? tile.height : tile.width;
    for (int64_t k = 0; k < count; ++k) {
      tile_.roots[axis].push_back(std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(count)));
    }
  }
  const Pass& pass = convolution.first;
  const auto values = static_cast<double>(tile.height * tile.width);
  std::vector<double> weights(tile.height * tile.width);
  double squares = 0;
  double magnitudes = 0;
  uint32_t bits = 0;
  for (int64_t y = 0; y < pass.height; ++y) {
    for (int64_t x = 0; x < pass.width; ++x) {
      const double weight = has_floats() ? std::bit_cast<float>(pass.at(y, x))
                                         : std::ldexp(pass.at(y, x), -pass.shift);
      weights[y * tile.width + x] = weight / values;
      squares += weight * weight;
      magnitudes += std::abs(weight);
      bits |= static_cast<uint32_t>(pass.at(y, x));
    }
  }
  unit_bits_ = std::min(std::countr_zero(bits), pass.shift);
  tile_.sure =
      0.5 - kFourierError * white_of(stage.input().dtype) * std::sqrt(2 * values * squares);
  // The direct sum has an error too: half a unit of float64 for each addition, and a few to spare.
  tile_.doubt = {kFourierError * std::sqrt(squares),
                 0x1p-53 * static_cast<double>(pass.weights.size() + 8) * magnitudes};
  tile_.spectrum = find_spectrum(weights.data(), tile_);
}

/// The extra line keeps a column's values out of one set of the cache.
int64_t FourierCorrelation::plane_pitch() const {
  return tile_.size.width * size_of(stage_.input().dtype) + kCacheLine;
}

int64_t FourierCorrelation::scratch_bytes() const {
  return tile_.work_bytes() + plane_count() * tile_.size.height * plane_pitch() +
         tile_.size.width * stage_.input().pixel_bytes();
}

bool FourierCorrelation::pays(int64_t rows) const {
  const Size made(rows, stage_.output().width);
  const int channels = stage_.output().channels;
  return fourier_cost(tile_.size, convolution_.size(), made, channels) <
         direct_cost(convolution_, made, channels);
}

void FourierCorrelation::load(const WindowStage::Rows& rows, int64_t top, const Part& part,
                              const MutableImageView& plane, std::byte* line) const {
  const Shape& input = stage_.input();
  const Size kernel = convolution_.size();
  const int64_t columns = part.rect.width + kernel.width - 1;
  const ImageView channel(line + part.channel * size_of(input.dtype), {1, columns, 1, input.dtype},
                          {0, input.pixel_bytes(), 0});
  for (int64_t y = 0; y < part.rect.height + kernel.height - 1; ++y) {
    const std::byte* const row = rows[top + part.rect.top + y];
    stage_.extend(row, part.rect.left, columns, input.channels == 1 ? plane.at(y) : line);
    if (input.channels > 1) copy_pixels(channel, cut_view(plane, {{y, 0, 1, columns}}));
  }
}

int64_t FourierCorrelation::exact_level(const WindowStage::Rows& rows, int64_t y, int64_t x,
                                        int channel, double sum) const {
  const Pass& pass = convolution_.first;
  // Weights such as 1/256 make many ties, but then the sum is known to the last unit.
  if (std::ldexp(0.5 - tile_.sure, pass.shift - unit_bits_) < 0.5) {
    return pass.result(std::llround(std::ldexp(sum, pass.shift - unit_bits_)) *
                       (int64_t{1} << unit_bits_));
  }
  const Shape& input = stage_.input();
  int64_t exact = 0;
  for (int64_t i = 0; i < pass.height; ++i) {
    if (stage_.source_row(y + i) < 0) continue;
    const ImageView row(rows[y + i], {1, input.width, input.channels, input.dtype});
    for (int64_t j = 0; j < pass.width; ++j) {
      const int64_t column = stage_.source_column(x + j);
      if (column < 0) continue;
      exact += int64_t{pass.at(i, j)} * (input.dtype == DType::kUint8
                                             ? value_at<uint8_t>(row, 0, column, channel)
                                             : value_at<uint16_t>(row, 0, column, channel));
    }
  }
  return pass.result(exact);
}

void FourierCorrelation::run(const WindowStage::Rows& rows, int64_t top,
                             const MutableImageView& out, std::byte* scratch) const {
  const Shape& shape = out.shape;
  const int64_t plane_bytes = tile_.size.height * plane_pitch();
  std::byte* const planes = scratch + tile_.work_bytes();
  const auto plane = [&](int64_t i) {
    return MutableImageView(planes + i * plane_bytes,
                            {tile_.size.height, tile_.size.width, 1, shape.dtype},
                            {plane_pitch(), size_of(shape.dtype), 0});
  };
  // What a part leaves of a plane changes no level, but it is read, so it must have a value.
  std::memset(planes, 0, plane_count() * plane_bytes);
  const int64_t across = divide_up(shape.width, tile_.valid.width) * shape.channels;
  const int64_t count = divide_up(shape.height, tile_.valid.height) * across;
  const auto part = [&](int64_t i) {
    const int64_t y = i / across * tile_.valid.height;
    const int64_t x = i % across / shape.channels * tile_.valid.width;
    const Rect rect{y, x, std::min(tile_.valid.height, shape.height - y),
                    std::min(tile_.valid.width, shape.width - x)};
    return Part{i < count ? rect : Rect{}, static_cast<int>(i % shape.channels)};
  };
  for (int64_t first = 0; first < count; first += 2) {
    InterruptScope::poll();
    const std::array parts{part(first), part(first + 1)};
    const int64_t used = std::min<int64_t>(2, count - first);
    for (int64_t i = 0; i < 2; ++i) {
      // Stale floats would count towards the bound on the error, and might not be finite.
      const Rect& rect = parts[i].rect;
      const bool is_full = rect.height == tile_.valid.height && rect.width == tile_.valid.width;
      if (has_floats() && !is_full && first > 0) std::memset(plane(i).data, 0, plane_bytes);
    }
    for (int64_t i = 0; i < used; ++i) {
      load(rows, top, parts[i], plane(i), planes + plane_count() * plane_bytes);
    }
    const auto settle = [&](int i, int64_t y, int64_t x, double sum) -> int64_t {
      const auto& [rect, channel] = parts[i];
      if (y >= rect.height || x >= rect.width) return 0;
      return exact_level(rows, top + rect.top + y, rect.left + x, channel, sum);
    };
    if (has_floats()) {
      correlate_floats(tile_,
                       {{plane(0), plane(1)},
                        {plane(2), plane(3)},
                        {parts[0].rect, parts[1].rect},
                        convolution_.first,
                        pays(shape.height)},
                       scratch);
    } else {
      correlate_pair(tile_, {{plane(0), plane(1)}, settle}, scratch);
    }
    for (int64_t i = 0; i < used; ++i) {
      const auto& [rect, channel] = parts[i];
      MutableImageView to = cut_view(out, {rect});
      to.data = to.at(0, 0, channel);
      to.shape.channels = 1;
      copy_pixels(cut_view(plane(plane_count() - 2 + i), {{0, 0, rect.height, rect.width}}), to);
    }
  }
}

}  // namespace pixlane::detail
