#include "ops/fill.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "core/numbers.h"
#include "core/once.h"
#include "ops/checks.h"
#include "ops/levels.h"

namespace pixlane::detail {
namespace {

/// The value's bytes are the low ones.
uint32_t bits_as(DType dtype, float value) {
  if (dtype == DType::kFloat32) return std::bit_cast<uint32_t>(value);
  if (dtype == DType::kFloat16) return half_bits(value, 10);
  return dtype == DType::kBfloat16 ? half_bits(value, 7) : static_cast<int32_t>(value);
}

/// The middles of 2^16 equally likely intervals of the normal distribution.
std::vector<float> make_quantiles() {
  constexpr size_t kCount = 1 << 16;
  std::vector<float> quantiles(kCount);
  double z = 0;
  for (size_t i = kCount / 2; i < kCount; ++i) {
    // Newton's method, from the quantile before.
    const double beyond = 1 - (static_cast<double>(i) + 0.5) / kCount;
    for (double step = 1; std::abs(step) > 1e-8;) {
      const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
      step = (std::erfc(z / std::numbers::sqrt2) / 2 - beyond) / density;
      z += step;
    }
    quantiles[i] = static_cast<float>(z);
    quantiles[kCount - 1 - i] = static_cast<float>(-z);
  }
  return quantiles;
}

}  // namespace

std::vector<std::byte> fill_bytes(std::string_view name, const PerChannel& fill, Chain& chain) {
  const Shape& shape = chain.shape();
  // A colour without alpha is opaque.
  const bool is_opaque =
      fill.values.size() == 3 && shape.channels == 4 && chain.channels().has_alpha;
  if (!is_opaque) check_channels(name, fill, shape.channels);
  const bool is_integer = shape.dtype < DType::kFloat32;
  const int64_t size = size_of(shape.dtype);
  float greatest = shape.dtype == DType::kFloat16 ? 65504 : std::numeric_limits<float>::max();
  if (is_integer) greatest = size == 1 ? 255 : static_cast<float>(chain.channels().white);
  std::vector<std::byte> pixel(shape.pixel_bytes());
  for (int c = 0; c < shape.channels; ++c) {
    const double wanted = is_opaque && c == 3 ? white_in(chain) : fill[c];
    if (std::abs(wanted) > greatest ||
        (is_integer && (wanted < 0 || wanted != std::floor(wanted)))) {
      fail("{} is {}; for a {} image{} it must be {} {}", name, wanted, word(shape.dtype),
           shape.dtype == DType::kUint16 && greatest < UINT16_MAX ? " of its file's depth" : "",
           is_integer ? "a whole number from 0 to" : "no larger than", greatest);
    }
    const uint32_t bits = bits_as(shape.dtype, static_cast<float>(wanted));
    std::memcpy(&pixel[c * size], &bits, size);
  }
  return pixel;
}

Pixel pixel_of(std::span<const std::byte> fill, const Shape& group, int first) {
  Pixel pixel{};
  std::ranges::copy(fill.subspan(first * size_of(group.dtype), group.pixel_bytes()), pixel.begin());
  return pixel;
}

std::function<void(std::span<std::byte>)> normal_noise(DType dtype, const Random& random) {
  return [dtype, random](std::span<std::byte> bytes) {
    const std::vector<float>& quantiles = made_once([] { return make_quantiles(); });
    Random draws = random;
    with_pixel_bytes(size_of(dtype), [&](auto size) {
      uint64_t bits = 0;
      for (size_t i = 0; i < bytes.size() / size; ++i, bits >>= 16) {
        if (i % 4 == 0) bits = draws.bits();
        const uint32_t value = bits_as(dtype, quantiles[bits & 0xFFFF]);
        std::memcpy(&bytes[i * size], &value, std::min(size(), sizeof(value)));
      }
    });
  };
}

}  // namespace pixlane::detail
