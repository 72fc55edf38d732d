#include "codecs/samples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "codecs/codec.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

using Kind = SampleType::Kind;

static_assert(std::endian::native == std::endian::little);

/// How far outside 0 to 1 a float may lie, and still be clamped to black or white. A Lanczos filter
/// overshoots a sharp corner by about 0.3. Data that runs from -1 to 1 must not pass.
constexpr double kMostOvershoot = 0.5;

struct Half {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) {
      size = fraction == 0 ? std::numeric_limits<double>::infinity()
                           : std::numeric_limits<double>::quiet_NaN();
    }
    return bits >> 15 == 0 ? size : -size;
  }
};

template <class T>
T load(const std::byte* from, bool big_endian) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  if (big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// Calls `put(i, value)` for each of `count` packed values of up to 16 bits.
template <class Put>
void for_each_packed(const std::byte* from, int bits, int64_t count, const Put& put) {
  const uint32_t mask = (1U << bits) - 1;
  uint32_t held = 0;
  int held_bits = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | std::to_integer<uint32_t>(*from++);
    held_bits -= bits;
    // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): the loop above left at least `bits`.
    put(i, held >> held_bits & mask);
  }
}

/// Throws if float32 cannot hold the sample.
template <class Stored>
float as_float32(Stored stored, const SampleType& type) {
  float value = 0;
  if constexpr (std::is_same_v<Stored, Half>) {
    value = static_cast<float>(static_cast<double>(stored));
  } else {
    value = static_cast<float>(stored);
  }
  if constexpr (std::is_same_v<Stored, double>) {
    // The ends of float64's range are a usual mark for missing data, and may become infinities.
    if (std::isinf(value) && std::abs(stored) < 1e308) {
      fail<Unsupported>("the float {:g} does not fit in float32, so no mode can read it", stored);
    }
  }
  if constexpr (std::is_integral_v<Stored> && sizeof(Stored) > 2) {
    if (static_cast<long double>(value) != static_cast<long double>(stored)) {
      fail<Unsupported>(
          "the {} sample {} does not fit in float32, so no mode can read it; load the file with "
          "tifffile or NumPy, and pass its values as float32 or scale them to uint16",
          type.name(), stored);
    }
  }
  return value;
}

}  // namespace

std::string SampleType::name() const {
  constexpr auto kKinds = std::to_array<std::string_view>({"unsigned", "signed", "float"});
  return fmt::format("{}-bit {}", bits, kKinds[static_cast<size_t>(kind)]);
}

SampleConverter::SampleConverter(const SampleType& type, bool native) : type_(type) {
  if (!is_level()) {
    dtype_ = native ? DType::kFloat32 : DType::kUint8;
    return;
  }
  const uint32_t greatest = (1U << type.bits) - 1;
  const uint32_t white = type.white == 0 ? greatest : type.white;
  if (native && type.bits > 8) {
    dtype_ = DType::kUint16;
  } else if (type.bits % 8 != 0 || white != greatest) {
    scaled_.resize(size_t{greatest} + 1, 255);
    for (uint32_t v = 0; v <= std::min(white, greatest); ++v) {
      scaled_[v] = static_cast<uint8_t>((510 * v + white) / (2 * white));
    }
  }
}

bool SampleConverter::is_level() const {
  return type_.kind == Kind::kUnsigned && type_.bits >= 1 && type_.bits <= 16;
}

void SampleConverter::check() const {
  if (is_level()) return;
  const int least = type_.kind == Kind::kFloat ? 16 : 8;
  if (type_.bits < least || type_.bits > 64 || !std::has_single_bit<unsigned>(type_.bits)) {
    fail<Unsupported>("{} samples are not supported", type_.name());
  }
  if (type_.kind != Kind::kFloat && dtype_ == DType::kUint8) {
    fail<Unsupported>("{} samples have no 8-bit form; mode native gives their values as float32",
                      type_.name());
  }
}

void SampleConverter::convert(const std::byte* from, int64_t count, std::byte* to,
                              UsedSamples use) const {
  const auto as = [&]<class Of16, class Of32, class Of64>(Of16, Of32, Of64) {
    if (type_.bits == 16) convert_numbers<Of16>(from, count, to, use);
    if (type_.bits == 32) convert_numbers<Of32>(from, count, to, use);
    if (type_.bits == 64) convert_numbers<Of64>(from, count, to, use);
  };
  if (is_level()) {
    convert_levels(from, count, to);
  } else if (type_.kind == Kind::kFloat) {
    as(Half{}, float{}, double{});
  } else if (type_.kind == Kind::kUnsigned) {
    as(uint16_t{}, uint32_t{}, uint64_t{});
  } else if (type_.bits == 8) {
    convert_numbers<int8_t>(from, count, to, use);
  } else {
    as(int16_t{}, int32_t{}, int64_t{});
  }
}

void SampleConverter::convert_levels(const std::byte* from, int64_t count, std::byte* to) const {
  const bool big_endian = type_.big_endian;
  const auto for_each = [&](const auto& put) {
    if (type_.bits != 16) {
      for_each_packed(from, type_.bits, count, put);
      return;
    }
    for (int64_t i = 0; i < count; ++i) put(i, load<uint16_t>(from + 2 * i, big_endian));
  };
  if (!scaled_.empty()) {
    for_each([to, table = scaled_.data()](int64_t i, uint32_t v) { to[i] = std::byte{table[v]}; });
  } else if (type_.bits == 8 * size_of(dtype_) && (type_.bits == 8 || !big_endian)) {
    std::copy_n(from, count * size_of(dtype_), to);
  } else if (dtype_ == DType::kUint16) {
    for_each([to](int64_t i, uint16_t v) { std::memcpy(to + 2 * i, &v, sizeof(v)); });
  } else {
    const std::byte* high = from + (big_endian ? 0 : 1);
    for (int64_t i = 0; i < count; ++i) to[i] = high[2 * i];
  }
}

template <class Stored>
void SampleConverter::convert_numbers(const std::byte* from, int64_t count, std::byte* to,
                                      UsedSamples use) const {
  constexpr int64_t kSize = sizeof(Stored);
  const bool big_endian = type_.big_endian;
  if (dtype_ == DType::kUint8) {
    for (int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<double>(load<Stored>(from + i * kSize, big_endian));
      // NaN marks missing data. It fails both comparisons below, and so is black.
      if (std::abs(value - 0.5) > 0.5 + kMostOvershoot && i % use.stored < use.used) [[unlikely]] {
        fail<OutOfRange>(
            "it holds the float {:g}, but only floats from 0 to 1 have an 8-bit form; mode native "
            "gives their values as float32",
            value);
      }
      to[i] = static_cast<std::byte>(value > 0 ? std::lrint(std::min(value, 1.0) * 255) : 0);
    }
    return;
  }
  if (std::is_same_v<Stored, float> && !big_endian) {
    std::copy_n(from, count * kSize, to);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const float value = as_float32(load<Stored>(from + i * kSize, big_endian), type_);
    std::memcpy(to + 4 * i, &value, sizeof(value));
  }
}

void unpack_indices(const std::byte* from, int bits, int64_t count, uint8_t* to) {
  if (bits == 8) {
    std::memcpy(to, from, static_cast<size_t>(count));
  } else {
    for_each_packed(from, bits, count, [to](int64_t i, uint8_t value) { to[i] = value; });
  }
}

void pack_samples(const uint16_t* values, int bits, int64_t count, std::byte* to) {
  const uint32_t greatest = (1U << bits) - 1;
  uint32_t held = 0;
  int held_bits = 0;
  for (int64_t i = 0; i < count; ++i) {
    held = held << bits | std::min<uint32_t>(values[i], greatest);
    for (held_bits += bits; held_bits >= 8; held_bits -= 8) {
      *to++ = static_cast<std::byte>(held >> (held_bits - 8));
    }
  }
  if (held_bits > 0) *to = static_cast<std::byte>(held << (8 - held_bits));
}

bool Palette::is_gray() const {
  return std::ranges::all_of(colours_,
                             [](const Colour& c) { return c[0] == c[1] && c[0] == c[2]; });
}

template <class Index>
void Palette::expand(const Index* indices, int64_t count, int channels, std::byte* to) const {
  const Colour* colours = colours_.data();
  if (channels == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = std::byte{colours[indices[i]][0]};
    return;
  }
  // With three channels, each store's spare byte is overwritten by the next.
  for (int64_t i = 0; i + 1 < count; ++i) std::memcpy(to + i * channels, &colours[indices[i]], 4);
  if (count > 0) std::memcpy(to + (count - 1) * channels, &colours[indices[count - 1]], channels);
}

template void Palette::expand(const uint8_t*, int64_t, int, std::byte*) const;
template void Palette::expand(const uint16_t*, int64_t, int, std::byte*) const;

}  // namespace pixlane::detail
