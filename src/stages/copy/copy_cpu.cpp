#include "stages/copy/copy_cpu.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/dispatch.h"
#include "core/numbers.h"
#include "stages/copy/copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/copy/copy_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// Moves one vector of each channel, towards the planes if `kSplit`.
template <class T, int kChannels, bool kSplit>
HWY_INLINE void move_channels(const std::byte* in, std::byte* out, int64_t plane_bytes) {
  const Tag<T> d;
  Four<Vector<T>> v{};
  if constexpr (kSplit) {
    const auto* pixels = reinterpret_cast<const T*>(in);
    if constexpr (kChannels == 2) hn::LoadInterleaved2(d, pixels, v[0], v[1]);
    if constexpr (kChannels == 3) hn::LoadInterleaved3(d, pixels, v[0], v[1], v[2]);
    if constexpr (kChannels == 4) hn::LoadInterleaved4(d, pixels, v[0], v[1], v[2], v[3]);
    for (int c = 0; c < kChannels; ++c) store(v[c], out + c * plane_bytes);
  } else {
    for (int c = 0; c < kChannels; ++c) v[c] = load<T>(in + c * plane_bytes);
    auto* pixels = reinterpret_cast<T*>(out);
    if constexpr (kChannels == 2) hn::StoreInterleaved2(v[0], v[1], d, pixels);
    if constexpr (kChannels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, pixels);
    if constexpr (kChannels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, pixels);
  }
}

template <class T, int kChannels, bool kSplit>
void move_channel_rows(const ImageView& in, const MutableImageView& out) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kStep = kVectorBytes / kSize;
  const int64_t width = out.shape.width;
  if (width < kStep) {
    copy_pixels_reference(in, out);
    return;
  }
  const int64_t plane_bytes = kSplit ? out.strides.channel_bytes : in.strides.channel_bytes;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* from = in.at(y);
    std::byte* to = out.at(y);
    for_each_step<kStep>(width, [=](int64_t x) HWY_ATTR {
      move_channels<T, kChannels, kSplit>(from + x * kSize * (kSplit ? kChannels : 1),
                                          to + x * kSize * (kSplit ? 1 : kChannels), plane_bytes);
    });
  }
}

template <class T, bool kSplit>
void move_channels_of_type(const ImageView& in, const MutableImageView& out) {
  if (out.shape.channels == 2) move_channel_rows<T, 2, kSplit>(in, out);
  if (out.shape.channels == 3) move_channel_rows<T, 3, kSplit>(in, out);
  if (out.shape.channels == 4) move_channel_rows<T, 4, kSplit>(in, out);
}

template <bool kSplit>
void move_channels_of_any_type(const ImageView& in, const MutableImageView& out) {
  const int64_t size = size_of(out.shape.dtype);
  if (size == 1) move_channels_of_type<uint8_t, kSplit>(in, out);
  if (size == 2) move_channels_of_type<uint16_t, kSplit>(in, out);
  if (size == 4) move_channels_of_type<uint32_t, kSplit>(in, out);
}

/// With aligned stores, padding a 1080p image is about a tenth quicker than with memcpy.
void copy_row(const std::byte* in, std::byte* out, int64_t bytes) {
  constexpr bool kPrefetches = HWY_TARGET != HWY_AVX3;  // Zen 3 gains by it; Zen 4 loses a fifth.
  constexpr int64_t kStep = 4 * kVectorBytes;
  if (bytes < 2 * kStep) {
    std::copy_n(in, bytes, out);
    return;
  }
  store(load<uint8_t>(in), out);
  const int64_t skew = bytes_to_aligned(out);
  for_each_step<kStep>(bytes - skew, [=](int64_t at) HWY_ATTR {
    for (int64_t line = 0; kPrefetches && line < kStep; line += 64) {
      prefetch(in + at + line, 1024);
      prefetch(out + at + line, 1024);
    }
    for (int64_t i = 0; i < kStep; i += kVectorBytes) {
      store(load<uint8_t>(in + skew + at + i), out + skew + at + i);
    }
  });
}

/// Mirrored pixels of three values straddle blocks, so each block of the output draws on a source
/// block and two values to either side. One load reaches early and one late; a row's first and last
/// pixels are their margin.
template <int64_t kSize>
void mirror_triples(const ImageView& in, const MutableImageView& out) {
  constexpr int64_t kPixel = 3 * kSize;
  constexpr int64_t kStep = 3 * kVectorBytes;
  constexpr int64_t kReach = 2 * kSize;
  // For the early load and the late one, each block's shuffle, in the source's order of blocks.
  static constexpr auto kOrders = [] {
    std::array<std::array<uint8_t, kStep>, 2> orders{};
    for (int64_t to = 0; to < kStep; ++to) {
      const int64_t block = (kStep - 1 - to) / 16 * 16;
      const int64_t from = kStep - kPixel * (to / kPixel + 1) + to % kPixel - block;
      const bool early = from + kReach < 16;
      orders[0][block + to % 16] = early ? from + kReach : 0x80;
      orders[1][block + to % 16] = early ? 0x80 : from - kReach;
    }
    return orders;
  }();
  Four<Bytes> early{};
  Four<Bytes> late{};
  for (int64_t v = 0; v < 3; ++v) {
    early[v] = load<uint8_t>(&kOrders[0][v * kVectorBytes]);
    late[v] = load<uint8_t>(&kOrders[1][v * kVectorBytes]);
  }
  const int64_t bytes = out.shape.row_bytes();
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* const from = in.at(y);
    std::byte* const to = out.at(y);
    const auto mirror_step = [=, pitch = in.strides.row_bytes](int64_t first) HWY_ATTR {
      // Fetching the next row forwards made 1080p RGB 7% quicker on Zen 3.
      for (int64_t at = 0; at < kStep; at += 48) {
        prefetch(from + first, pitch + at);
        prefetch(to + first, 1024 + at);
      }
#pragma GCC unroll 3
      for (int64_t v = 2; v >= 0; --v) {
        const std::byte* const at = from + bytes - first - kStep + v * kVectorBytes;
        const Bytes values = hn::Or(shuffle(load<uint8_t>(at - kReach), early[v]),
                                    shuffle(load<uint8_t>(at + kReach), late[v]));
        store(hn::ReverseBlocks(Tag<uint8_t>(), values), to + first + (2 - v) * kVectorBytes);
      }
    };
    std::copy_n(from + bytes - kPixel, kPixel, to);
    mirror_step(kPixel);
    // Go on from a pixel that starts on a vector's boundary.
    int64_t first = bytes_to_aligned(to);
    while (first == 0 || first % 3 != 0) first += kVectorBytes;
    first = HWY_MIN(first, bytes - kPixel - kStep);
    for_each_step<kStep>(bytes - kPixel - first,
                         [=](int64_t i) HWY_ATTR { mirror_step(first + i); });
    std::copy_n(from, kPixel, to + bytes - kPixel);
  }
}

void mirror_rows(const ImageView& in, const MutableImageView& out) {
  if (out.shape.channels == 3) {
    const int64_t size = size_of(out.shape.dtype);
    if (size == 1) mirror_triples<1>(in, out);
    if (size == 2) mirror_triples<2>(in, out);
    if (size == 4) mirror_triples<4>(in, out);
    return;
  }
  // These pixels' sizes are powers of two, so flipping the high bits of an index reverses them.
  const int64_t pixel_bytes = out.shape.pixel_bytes();
  const auto order = hn::Xor(hn::And(hn::Iota(WideTag<uint8_t>(), 0), wide_splat<uint8_t>(15)),
                             wide_splat(static_cast<uint8_t>(16 - pixel_bytes)));
  const int64_t bytes = out.shape.row_bytes();
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* const from = in.at(y) + bytes - kWideBytes;
    std::byte* const to = out.at(y);
    const auto mirror = [=](int64_t at) HWY_ATTR {
      store(hn::ReverseBlocks(WideTag<uint8_t>(),
                              shuffle(load<uint8_t, kWideBytes>(from - at), order)),
            to + at);
    };
    // The stores are aligned from here on, unless that would split a pixel.
    const int64_t gap = bytes_to_aligned<kWideBytes>(to);
    const int64_t skew = gap % pixel_bytes == 0 ? gap : 0;
    if constexpr (kWideBytes == 64) {
      // Zen 5 is a tenth quicker if the source is read forwards, and gains nothing by prefetching.
      mirror(bytes - 64);
      for (int64_t at = skew + (bytes - skew - 65) / 64 * 64; at > 0; at -= 64) mirror(at);
      mirror(0);
      continue;
    }
    mirror(0);
    for_each_step<2 * kWideBytes>(
        bytes - skew, [=, row = in.at(y), pitch = in.strides.row_bytes](int64_t at) HWY_ATTR {
          prefetch(row, pitch + at);
          prefetch(to + at, 1024);
          mirror(skew + at);
          mirror(skew + at + kWideBytes);
        });
  }
}

/// A byte map for as many pixels as fit in 16 bytes on both sides.
struct BlockMap {
  int64_t pixels = 0;       // 0 if not even one fits.
  int64_t load_offset = 0;  // From the first of those pixels.
  int64_t reach = 0;        // How many pixels of a row the load and the store touch.
  alignas(16) std::array<uint8_t, 16> order{};
  alignas(16) std::array<uint8_t, 16> ones{};
};

BlockMap block_map_of(const ByteMap& map, int64_t in_step, int64_t out_step) {
  int64_t low = ByteMap::kAllOnes;
  int64_t high = -ByteMap::kAllOnes;
  for (const int64_t offset : std::span(map.offsets).first(static_cast<size_t>(out_step))) {
    if (offset == ByteMap::kAllOnes) continue;
    low = std::min(low, offset);
    high = std::max(high, offset);
  }
  BlockMap block;
  const int64_t spare = 15 - (high - low);
  const int64_t distance = std::abs(in_step);
  if (spare < 0 || distance == 0) return block;
  block.pixels = std::min(spare / distance + 1, 16 / out_step);
  // The load's spare bytes lie towards later pixels, so the start of a row is always safe.
  block.load_offset = in_step > 0 ? low : high - 15;
  block.reach = std::max(divide_up(spare, distance) + 1, divide_up<int64_t>(16, out_step));
  size_t next = 0;
  for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
    for (const int64_t offset : std::span(map.offsets).first(static_cast<size_t>(out_step))) {
      if (offset == ByteMap::kAllOnes) {
        block.ones[next++] = 255;
      } else {
        block.order[next++] = static_cast<uint8_t>(pixel * in_step + offset - block.load_offset);
      }
    }
  }
  return block;
}

void map_bytes(const ByteMap& map, const ImageView& in, const MutableImageView& out) {
  const int64_t in_step = in.strides.pixel_bytes;
  const int64_t out_step = out.shape.pixel_bytes();
  const int64_t width = out.shape.width;
  const BlockMap block = block_map_of(map, in_step, out_step);
  const Bytes order = load_repeated(block.order.data());
  const Bytes ones = load_repeated(block.ones.data());
  const int64_t pixels = block.pixels;
  const int64_t last = pixels == 0 ? -1 : width - block.reach;  // The last safe start of a block.
  const int64_t in_block = pixels * in_step;
  const int64_t out_block = pixels * out_step;

  for (int64_t y = 0; y < out.shape.height; ++y) {
    const std::byte* from = in.at(y) + block.load_offset;
    std::byte* to = out.at(y);
    int64_t x = 0;
    // A store may spill into the next block's bytes, which are written after it.
    for (; x + (2 * kBlocks - 1) * pixels <= last; x += 2 * kBlocks * pixels) {
      for (int i = 0; i < 2; ++i) {
        const Bytes source = load_blocks(from, from + in_block);
        store_blocks(hn::Or(shuffle(source, order), ones), to, to + out_block);
        from += kBlocks * in_block;
        to += kBlocks * out_block;
      }
    }
    for (; x <= last; x += pixels, from += in_block, to += out_block) {
      store_blocks(hn::Or(shuffle(load_repeated(from), order), ones), to, to);
    }
    for (from -= block.load_offset; x < width; ++x, from += in_step) {
      for (const int64_t offset : std::span(map.offsets).first(static_cast<size_t>(out_step))) {
        *to++ = offset == ByteMap::kAllOnes ? std::byte{255} : from[offset];
      }
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void copy_row(const std::byte* in, std::byte* out, int64_t bytes) {
  PIXLANE_KERNEL(copy_row)(in, out, bytes);
}

void mirror_rows(const ImageView& in, const MutableImageView& out) {
  PIXLANE_KERNEL(mirror_rows)(in, out);
}

void split_channels(const ImageView& packed, const MutableImageView& planar) {
  PIXLANE_KERNEL(move_channels_of_any_type<true>)(packed, planar);
}

void merge_channels(const ImageView& planar, const MutableImageView& packed) {
  PIXLANE_KERNEL(move_channels_of_any_type<false>)(planar, packed);
}

void map_bytes(const ByteMap& map, const ImageView& in, const MutableImageView& out) {
  PIXLANE_KERNEL(map_bytes)(map, in, out);
}

}  // namespace pixlane::detail
#endif
