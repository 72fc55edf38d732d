// The CPU kernel of the tensor stage. It does the reference's operations in the reference's order,
// so the division is a real one: multiplying by a reciprocal would round differently.
//
// On the CPU, normalising is a stage of its own and not part of the resampler's store. Its rows are
// still in the cache, so its time goes on the division and the stores, which merging would not
// remove. As a stage, it can also follow any other.
#include <algorithm>
#include <array>
#include <cstring>

#include "core/dispatch.h"
#include "stages/copy/copy.h"
#include "stages/point/point.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/point/tensor_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// Three vectors hold a whole number of pixels of 1 to 4 channels.
constexpr int64_t kStep = 3 * kWideLanes;
constexpr int64_t kPlaneBytes = 4096;

/// The formula for a run of values whose channels repeat.
struct Constants {
  /// A byte over 255 is byte * high + byte * low, correctly rounded for all 256 of them: the first
  /// product is exact, and the second is small. Other types use `high` alone.
  float high;
  float low = 0;
  bool divide;
  std::array<float, kStep> mean{};
  std::array<float, kStep> std{};

  Constants(const TensorStage::Formula& formula, DType input, int first_channel, int channels)
      : high(formula.factor), divide(formula.divide) {
    if (input == DType::kUint8 && divide) {
      high = 0x1.01p-8F;
      low = static_cast<float>(1.0 / 255 - 0x1.01p-8);
    }
    for (size_t i = 0, c = 0; i < kStep;
         ++i, c = c + 1 == static_cast<size_t>(channels) ? 0 : c + 1) {
      mean[i] = formula.mean[static_cast<size_t>(first_channel) + c];
      std[i] = formula.std[static_cast<size_t>(first_channel) + c];
    }
  }
};

/// Drops the low `kShift` bits, rounding to nearest with ties to even.
template <int kShift>
HWY_INLINE Wide<int32_t> shift_to_even(Wide<int32_t> bits) {
  const Wide<int32_t> odd = hn::And(hn::ShiftRight<kShift>(bits), wide_splat(1));
  return hn::ShiftRight<kShift>(hn::Add(hn::Add(bits, odd), wide_splat((1 << (kShift - 1)) - 1)));
}

/// Highway's own conversions truncate on some targets. Every NaN becomes the same quiet one.
template <DType kType>
HWY_INLINE Wide<int32_t> half_bits(Wide<float> value) {
  constexpr int32_t kInfinity = 0x7F800000;
  const Wide<int32_t> magnitude = hn::And(as<int32_t>(value), wide_splat(0x7FFFFFFF));
  Wide<int32_t> bits;
  if constexpr (kType == DType::kBfloat16) {
    bits = shift_to_even<16>(hn::Min(magnitude, wide_splat(kInfinity)));
  } else {
    // From 65536 up is infinity. Below 2^-14, adding 0.5 rounds to float16's smallest step.
    const Wide<int32_t> capped = hn::Min(magnitude, wide_splat(0x47800000));
    const Wide<int32_t> normal = shift_to_even<13>(hn::Sub(capped, wide_splat((127 - 15) << 23)));
    const Wide<float> half = wide_splat(0.5F);
    const Wide<int32_t> tiny =
        hn::Sub(as<int32_t>(hn::Add(as<float>(capped), half)), as<int32_t>(half));
    bits = hn::IfThenElse(hn::Lt(capped, wide_splat(0x38800000)), tiny, normal);
  }
  bits = hn::Or(bits, hn::And(hn::ShiftRight<16>(as<int32_t>(value)), wide_splat(0x8000)));
  return hn::IfThenElse(hn::Gt(magnitude, wide_splat(kInfinity)),
                        wide_splat(kType == DType::kBfloat16 ? 0x7FC0 : 0x7E00), bits);
}

/// `count` must be a whole number of the pixels that `constants` was made for.
template <class In, DType kOut>
void normalise(const Constants& constants, const std::byte* in, std::byte* out, int64_t count) {
  constexpr int64_t kInSize = sizeof(In);
  constexpr int64_t kOutSize = size_of(kOut);
  if (count < kStep) {
    std::array<std::byte, kStep * kInSize> from{};
    std::array<std::byte, kStep * kOutSize> to;
    std::copy_n(in, count * kInSize, from.begin());
    normalise<In, kOut>(constants, from.data(), to.data(), kStep);
    std::copy_n(to.begin(), count * kOutSize, out);
    return;
  }
  const Wide<float> high = wide_splat(constants.high);
  const Wide<float> low = wide_splat(constants.low);
  const bool divide = constants.divide;
  Four<Wide<float>> mean{};
  Four<Wide<float>> std{};
  for (int64_t v = 0; v < 3; ++v) {
    mean[v] = load<float, kWideBytes>(constants.mean.data() + v * kWideLanes);
    std[v] = load<float, kWideBytes>(constants.std.data() + v * kWideLanes);
  }
  for_each_step<kStep>(count, [&](int64_t first) HWY_ATTR {
    for (int64_t line = 0; line < kStep * kOutSize; line += 64) {
      prefetch(out + first * kOutSize + line, 2048);
    }
#pragma GCC unroll 3
    for (int64_t v = 0; v < 3; ++v) {
      const int64_t i = first + v * kWideLanes;
      Wide<float> value = load_as_floats<In, kWideBytes>(in + i * kInSize);
      if constexpr (std::is_same_v<In, uint8_t>) {
        value = hn::Add(hn::Mul(value, high), hn::Mul(value, low));
      } else {
        value = divide ? hn::Div(value, high) : hn::Mul(value, high);
      }
      value = hn::Div(hn::Sub(value, mean[v]), std[v]);
      if constexpr (kOut == DType::kFloat32) {
        store(value, out + i * kOutSize);
      } else {
        store_as<uint16_t>(half_bits<kOut>(value), out + i * kOutSize);
      }
    }
  });
}

using Normalise = void (*)(const Constants&, const std::byte*, std::byte*, int64_t);

template <class In>
Normalise normaliser(DType out) {
  if (out == DType::kFloat32) return normalise<In, DType::kFloat32>;
  return out == DType::kFloat16 ? normalise<In, DType::kFloat16> : normalise<In, DType::kBfloat16>;
}

/// Runs `kernel` over the runs of `values` values that start each row of one channel.
void normalise_rows(Normalise kernel, const Constants& constants, const ImageView& in,
                    const MutableImageView& out, int channel, int64_t values) {
  if (in.strides.row_bytes == values * size_of(in.shape.dtype) &&
      out.strides.row_bytes == values * size_of(out.shape.dtype)) {
    kernel(constants, in.at(0, 0, channel), out.at(0, 0, channel), values * out.shape.height);
    return;
  }
  for (int64_t y = 0; y < out.shape.height; ++y) {
    kernel(constants, in.at(y, 0, channel), out.at(y, 0, channel), values);
  }
}

void tensor(const TensorStage::Formula& formula, const ImageView& in, const MutableImageView& out) {
  const Shape& shape = in.shape;
  const Normalise kernel =
      with_type(shape.dtype, [&]<class In>(In) { return normaliser<In>(out.shape.dtype); });
  if (is_packed(in) && is_packed(out)) {
    normalise_rows(kernel, {formula, shape.dtype, 0, shape.channels}, in, out, 0,
                   shape.width * shape.channels);
    return;
  }
  const std::array<Constants, kKernelChannels> constants{{{formula, shape.dtype, 0, 1},
                                                          {formula, shape.dtype, 1, 1},
                                                          {formula, shape.dtype, 2, 1},
                                                          {formula, shape.dtype, 3, 1}}};
  const auto normalise_planes = [&](const ImageView& from, const MutableImageView& to) {
    // A patch's channels lie together, so patches are written in the order of their memory.
    const int64_t rows = to.strides.channel_bytes < to.strides.row_bytes ? 1 : to.shape.height;
    for (int64_t y = 0; y < to.shape.height; y += rows) {
      const Cut part{{y, 0, rows, to.shape.width}};
      for (int c = 0; c < shape.channels; ++c) {
        normalise_rows(kernel, constants[static_cast<size_t>(c)], cut_view(from, part),
                       cut_view(to, part), c, to.shape.width);
      }
    }
  };
  if (is_planar(in)) {
    normalise_planes(in, out);
    return;
  }
  // Split a tile at a time into planes that stay in the L1 cache.
  alignas(64) std::array<std::byte, kKernelChannels * kPlaneBytes> planes;
  const int64_t capacity = kPlaneBytes / size_of(shape.dtype);
  const int64_t columns = std::min(shape.width, capacity);
  const int64_t rows = capacity / columns;
  for (int64_t y = 0; y < shape.height; y += rows) {
    for (int64_t x = 0; x < shape.width; x += columns) {
      const Cut tile{{y, x, std::min(rows, shape.height - y), std::min(columns, shape.width - x)}};
      Shape planar = tile.shape(shape);
      planar.layout = Layout::kChw;
      copy_pixels(cut_view(in, tile), {planes.data(), planar});
      normalise_planes({planes.data(), planar}, cut_view(out, tile));
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void TensorStage::map(const ImageView& in, const MutableImageView& out) const {
  PIXLANE_KERNEL(tensor)(formula_, in, out);
}

}  // namespace pixlane::detail
#endif
