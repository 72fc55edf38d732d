// The CPU kernels of the gray and alpha stages.
#include <algorithm>
#include <array>
#include <utility>

#include "core/dispatch.h"
#include "stages/copy/copy.h"
#include "stages/point/point.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/point/colour_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kChunkPixels = 512;  // Both sets of planes fit in half of a 32 kB L1 cache.

template <class T>
using Planes = std::array<std::array<T, kChunkPixels>, kKernelChannels>;

/// Splits each chunk of a row into planes, calls `body(in, out, i)` to compute `kLanes` pixels from
/// `i` on, and interleaves the result. `body` may run past the chunk's end, on stale values.
template <class In, class Out, class Body>
void map_planes(const ImageView& in, const MutableImageView& out, const Body& body) {
  alignas(64) Planes<In> from{};
  alignas(64) Planes<Out> to;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; x += kChunkPixels) {
      const Cut chunk{{y, x, 1, std::min(kChunkPixels, out.shape.width - x)}};
      copy_pixels(cut_view(in, chunk),
                  {from.data(), chunk.shape(in.shape), {0, sizeof(In), sizeof(from[0])}});
      for (size_t i = 0; std::cmp_less(i, chunk.rect.width); i += kLanes) body(from, to, i);
      copy_pixels({to.data(), chunk.shape(out.shape), {0, sizeof(Out), sizeof(to[0])}},
                  cut_view(out, chunk));
    }
  }
}

template <class T>
void gray_of_planes(const GrayStage::Weights& weights, const ImageView& in,
                    const MutableImageView& out) {
  map_planes<T, T>(in, out, [weights](const Planes<T>& from, Planes<T>& to, size_t i) HWY_ATTR {
    const auto in_float = [&]() HWY_ATTR {
      const auto term = [&](size_t c) HWY_ATTR {
        return hn::Mul(load_as_floats<T>(&from[c][i]), splat(weights.real[c]));
      };
      return hn::Add(hn::Add(term(0), term(1)), term(2));
    };
    if constexpr (std::is_same_v<T, float>) {
      store(in_float(), &to[0][i]);
    } else if (weights.in_float) {
      store_as<T>(hn::ConvertTo(Tag<int32_t>(), in_float()), &to[0][i]);
    } else {
      auto sum = splat<uint32_t>(1U << 15);
      for (size_t c = 0; c < 3; ++c) {
        const auto value = as<uint32_t>(load_as_ints<T>(&from[c][i]));
        sum = hn::Add(sum, hn::Mul(value, splat(weights.fixed[c])));
      }
      store_as<T>(as<int32_t>(hn::ShiftRight<16>(sum)), &to[0][i]);
    }
  });
}

/// The order that widens channels `a` and `b` of four pixels, from byte `first`, to int16 pairs.
constexpr std::array<uint8_t, 16> pair_order(int channels, int first, int a, int b) {
  std::array<uint8_t, 16> order{};
  for (size_t i = 0; i < 16; ++i) {
    const int byte = first + static_cast<int>(i / 4) * channels + (i % 4 == 0 ? a : b);
    order[i] = i % 2 == 0 ? static_cast<uint8_t>(byte) : 0x80;
  }
  return order;
}

/// The i-th of four vectors that hold `kBytes` pixels, four in each block. The last one's pixels
/// end their blocks, so that no load passes them. 64 bytes are loaded at once, so their blocks are
/// neighbours, and their `pack` must be `unmixed`.
template <int kChannels, int64_t kBytes>
HWY_INLINE Vector<uint8_t, kBytes> load_quads(const std::byte* pixels, int64_t i) {
  constexpr int64_t kQuad = int64_t{4} * kChannels;
  const int64_t early = i == 3 ? 16 - kQuad : 0;
  if constexpr (kBytes < 64) {
    return load_blocks(pixels + i * kQuad - early, pixels + (i + 4) * kQuad - early);
  } else if constexpr (kChannels == 4) {
    return load<uint8_t, kBytes>(pixels + i * kBytes);
  } else {
    static constexpr std::array<int32_t, 16> kSpread{0, 1, 2, 3, 3, 4,  5,  6,
                                                     6, 7, 8, 9, 9, 10, 11, 12};
    const Tag<int32_t, kBytes> d;
    const auto order =
        hn::Add(load<int32_t, kBytes>(kSpread.data()), splat<kBytes>(i == 3 ? 3 : 0));
    return as<uint8_t>(hn::TableLookupLanes(load<int32_t, kBytes>(pixels + 4 * (i * kQuad - early)),
                                            hn::IndicesFromVec(d, order)));
  }
}

/// Green's weight needs 16 bits, so it is halved between the pairs (R, G) and (G, B). Rows must be
/// at least `kBytes` pixels wide.
template <int kChannels, int64_t kBytes>
void gray_of_bytes(const GrayStage::Weights& weights, const ImageView& in,
                   const MutableImageView& out) {
  constexpr int kEarly = 16 - 4 * kChannels;
  alignas(16) static constexpr std::array kOrders{
      pair_order(kChannels, 0, 0, 1), pair_order(kChannels, 0, 1, 2),
      pair_order(kChannels, kEarly, 0, 1), pair_order(kChannels, kEarly, 1, 2)};
  const Four<Vector<uint8_t, kBytes>> orders{
      {load_repeated<kBytes>(kOrders[0].data()), load_repeated<kBytes>(kOrders[1].data()),
       load_repeated<kBytes>(kOrders[2].data()), load_repeated<kBytes>(kOrders[3].data())}};
  const auto [red, green, blue] = weights.fixed;
  const auto red_green = splat<kBytes>(red | green / 2 << 16);
  const auto green_blue = splat<kBytes>(green / 2 | blue << 16);
  const int64_t width = out.shape.width;

  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* from = in.at(y);
    std::byte* to = out.at(y);
    for_each_step<kBytes>(width, [=](int64_t x) HWY_ATTR {
      const auto quad = [&](int64_t i) HWY_ATTR {
        const auto v = load_quads<kChannels, kBytes>(from + x * kChannels, i);
        const int64_t order = i == 3 ? 2 : 0;
        const auto sum = hn::Add(dot_pairs(shuffle(v, orders[order]), red_green),
                                 dot_pairs(shuffle(v, orders[order + 1]), green_blue));
        return hn::ShiftRight<15>(sum);
      };
      // (sum + 2^15) >> 16 is the rounded half of sum >> 15.
      const auto half = [](Vector<int16_t, kBytes> v) HWY_ATTR {
        return as<int16_t>(hn::AverageRound(as<uint16_t>(v), splat<kBytes, uint16_t>(0)));
      };
      const auto bytes = pack(half(pack(quad(0), quad(1))), half(pack(quad(2), quad(3))));
      store(kBytes == 64 ? unmixed(bytes) : bytes, to + x);
    });
  }
}

/// The same pairs for uint16. Values are moved by 2^15 to be signed, which moves their mean alike.
/// Rows must be at least half as wide.
template <int kChannels>
void gray_of_words(const GrayStage::Weights& weights, const ImageView& in,
                   const MutableImageView& out) {
  constexpr int64_t kPixel = int64_t{2} * kChannels;
  // The last two of four pixels are loaded early, so as not to read past them.
  constexpr int64_t kSecond = 4 * kPixel - 16;
  alignas(16) static constexpr auto kOrders = [] {
    std::array<uint8_t, 32> orders{};
    for (int64_t i = 0; i < 32; ++i) {
      orders[i] = static_cast<uint8_t>(i / 16 * (2 * kPixel - kSecond) + i / 4 % 2 * kPixel +
                                       i / 8 % 2 * 2 + i % 4);
    }
    return orders;
  }();
  const auto [red, green, blue] = weights.fixed;
  const uint32_t red_green = red | green / 2 << 16;
  const uint32_t green_blue = green / 2 | blue << 16;
  alignas(16) const std::array pairs{red_green, red_green, green_blue, green_blue};
  const Bytes factors = load_repeated(pairs.data());
  const Bytes first_order = load_repeated(kOrders.data());
  const Bytes second_order = load_repeated(kOrders.data() + 16);
  const Shorts sign = splat<int16_t>(INT16_MIN);

  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* from = in.at(y);
    std::byte* to = out.at(y);
    for_each_step<kVectorBytes / 2>(out.shape.width, [=](int64_t x) HWY_ATTR {
      const auto terms = [&](const std::byte* pixels, Bytes order) HWY_ATTR {
        const Shorts v = as<int16_t>(shuffle(load_blocks(pixels, pixels + 8 * kPixel), order));
        return as<uint64_t>(dot_pairs(hn::Xor(v, sign), factors));
      };
      const auto quad = [&](const std::byte* pixels) HWY_ATTR {
        prefetch(pixels, 1024);
        const auto a = terms(pixels, first_order);
        const auto b = terms(pixels + kSecond, second_order);
        const Ints sum = hn::Add(as<int32_t>(hn::InterleaveLower(Tag<uint64_t>(), a, b)),
                                 as<int32_t>(hn::InterleaveUpper(Tag<uint64_t>(), a, b)));
        return hn::ShiftRight<16>(hn::Add(sum, splat(1 << 15)));
      };
      const std::byte* const pixels = from + x * kPixel;
      store(hn::Xor(pack(quad(pixels), quad(pixels + 4 * kPixel)), sign), to + 2 * x);
    });
  }
}

/// Rows must be at least `kLanes` pixels wide.
template <int kChannels>
void gray_of_floats(const GrayStage::Weights& weights, const ImageView& in,
                    const MutableImageView& out) {
  const Four<Floats> factors{
      {splat(weights.real[0]), splat(weights.real[1]), splat(weights.real[2])}};
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const auto* const from = reinterpret_cast<const float*>(in.at(y));
    std::byte* const to = out.at(y);
    for_each_step<kLanes>(out.shape.width, [=](int64_t x) HWY_ATTR {
      const float* const pixels = from + x * kChannels;
      for (int64_t line = 0; line < kChannels * kVectorBytes; line += 64) {
        prefetch(pixels, 1024 + line);
      }
      Four<Floats> v{};
      if constexpr (kChannels == 3) {
        hn::LoadInterleaved3(Tag<float>(), pixels, v[0], v[1], v[2]);
      } else {
        for (int64_t i = 0; i < 4; ++i) {
          v[i] = as<float>(load_blocks(pixels + 4 * i, pixels + 4 * i + 16));
        }
        v = transpose(v);
      }
      const Floats sum = hn::Add(hn::Mul(v[0], factors[0]), hn::Mul(v[1], factors[1]));
      store(hn::Add(sum, hn::Mul(v[2], factors[2])), to + 4 * x);
    });
  }
}

void gray(const GrayStage::Weights& weights, const ImageView& in, const MutableImageView& out) {
  if (in.shape.dtype == DType::kFloat32) {
    const auto directly = in.shape.channels == 3 ? gray_of_floats<3> : gray_of_floats<4>;
    (in.shape.width >= kLanes ? directly : gray_of_planes<float>)(weights, in, out);
  } else if (in.shape.dtype == DType::kUint16) {
    const auto of_pairs = in.shape.channels == 3 ? gray_of_words<3> : gray_of_words<4>;
    const bool has_pairs = !weights.in_float && in.shape.width >= kVectorBytes / 2;
    (has_pairs ? of_pairs : gray_of_planes<uint16_t>)(weights, in, out);
  } else if (weights.in_float || in.shape.width < kVectorBytes) {
    gray_of_planes<uint8_t>(weights, in, out);
  } else if (in.shape.width < kWideBytes) {
    (in.shape.channels == 3 ? gray_of_bytes<3, kVectorBytes>
                            : gray_of_bytes<4, kVectorBytes>)(weights, in, out);
  } else {
    (in.shape.channels == 3 ? gray_of_bytes<3, kWideBytes> : gray_of_bytes<4, kWideBytes>)(weights,
                                                                                           in, out);
  }
}

/// Sets each channel but the last to `colour(value, alpha)`, and copies the last.
template <class In, class Out, class Colour>
void map_with_alpha(const ImageView& in, const MutableImageView& out, const Colour& colour) {
  const auto last = static_cast<size_t>(in.shape.channels - 1);
  map_planes<In, Out>(in, out, [=](const Planes<In>& from, Planes<Out>& to, size_t i) HWY_ATTR {
    const auto value = [&](size_t c) HWY_ATTR {
      if constexpr (std::is_same_v<In, uint8_t> && std::is_same_v<Out, uint8_t>) {
        return load_as_ints<In>(&from[c][i]);
      } else {
        return load_as_floats<In>(&from[c][i]);
      }
    };
    const auto alpha = value(last);
    for (size_t c = 0; c < last; ++c) store_as<Out>(colour(value(c), alpha), &to[c][i]);
    store_as<Out>(alpha, &to[last][i]);
  });
}

/// The same for RGBA bytes, with a pixel in each lane. If `kKeepsOpaque`, `colour` changes nothing
/// where alpha is 255.
template <bool kKeepsOpaque, class Colour>
void map_bytes_with_alpha(const ImageView& in, const MutableImageView& out, const Colour& colour) {
  if (in.shape.channels != 4 || out.shape.channels != 4 || !is_packed(in) || !is_packed(out)) {
    map_with_alpha<uint8_t, uint8_t>(in, out, colour);
    return;
  }
  map_values<uint32_t>(in, out, 0, [&](Wide<uint32_t> pixels) HWY_ATTR {
    const auto alpha = as<int32_t>(hn::ShiftRight<24>(pixels));
    const auto byte = wide_splat(255);
    if (kKeepsOpaque && hn::AllTrue(WideTag<int32_t>(), hn::Eq(alpha, byte))) return pixels;
    const auto channel = [&](Wide<uint32_t> bits) HWY_ATTR {
      return as<uint32_t>(colour(hn::And(as<int32_t>(bits), byte), alpha));
    };
    return hn::Or(hn::Or(channel(pixels), hn::ShiftLeft<8>(channel(hn::ShiftRight<8>(pixels)))),
                  hn::Or(hn::ShiftLeft<16>(channel(hn::ShiftRight<16>(pixels))),
                         hn::ShiftLeft<24>(as<uint32_t>(alpha))));
  });
}

/// a * b / 255, rounded, for bytes.
template <class V>
HWY_INLINE V scale_byte(V a, V b) {
  const V t = hn::Add(dot_pairs(a, b), splat<sizeof(V)>(128));
  return hn::ShiftRight<8>(hn::Add(t, hn::ShiftRight<8>(t)));
}

void alpha_of_bytes(AlphaStage::Action action, const ImageView& in, const MutableImageView& out) {
  if (action == AlphaStage::Action::kPremultiply) {
    map_bytes_with_alpha<true>(
        in, out, []<class V>(V value, V alpha) HWY_ATTR { return scale_byte(value, alpha); });
  } else if (action == AlphaStage::Action::kInkToRgb) {
    map_bytes_with_alpha<false>(in, out, []<class V>(V ink, V black) HWY_ATTR {
      const V white = splat<sizeof(V)>(255);
      return scale_byte(hn::Sub(white, ink), hn::Sub(white, black));
    });
  } else {
    // A quotient that is not whole is at least 1/255 from a whole number, so float32 truncates it
    // rightly. Dividing by 255 where alpha is 0 keeps the value.
    map_bytes_with_alpha<true>(in, out, []<class V>(V value, V alpha) HWY_ATTR {
      const V white = splat<sizeof(V)>(255);
      const V divisor = hn::IfThenElse(hn::Eq(alpha, splat<sizeof(V)>(0)), white, alpha);
      return hn::Min(truncated(hn::Div(to_floats(dot_pairs(value, white)), to_floats(divisor))),
                     white);
    });
  }
}

void alpha(AlphaStage::Action action, const ImageView& in, const MutableImageView& out) {
  const auto multiply = [](Floats value, Floats by) HWY_ATTR { return hn::Mul(value, by); };
  const auto divide = [](Floats value, Floats by) HWY_ATTR {
    return hn::IfThenElseZero(hn::Gt(by, splat(0.0F)), hn::Div(value, by));
  };
  if (in.shape.dtype == DType::kUint8 && out.shape.dtype == DType::kUint8) {
    alpha_of_bytes(action, in, out);
  } else if (in.shape.dtype == DType::kUint8) {
    map_with_alpha<uint8_t, float>(in, out, multiply);
  } else if (out.shape.dtype == DType::kUint8) {
    map_with_alpha<float, uint8_t>(in, out, divide);
  } else if (in.shape.dtype == DType::kUint16) {
    map_with_alpha<uint16_t, float>(in, out, multiply);
  } else if (out.shape.dtype == DType::kUint16) {
    map_with_alpha<float, uint16_t>(in, out, divide);
  } else if (action == AlphaStage::Action::kPremultiply) {
    map_with_alpha<float, float>(in, out, multiply);
  } else {
    map_with_alpha<float, float>(in, out, divide);
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void GrayStage::map(const ImageView& in, const MutableImageView& out) const {
  PIXLANE_KERNEL(gray)(weights_, in, out);
}

void AlphaStage::map(const ImageView& in, const MutableImageView& out) const {
  PIXLANE_KERNEL(alpha)(action_, in, out);
}

}  // namespace pixlane::detail
#endif
