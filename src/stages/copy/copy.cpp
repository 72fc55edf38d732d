#include "stages/copy/copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "stages/copy/copy_cpu.h"

namespace pixlane::detail {
namespace {

// 16 rows of a tile fill at least one cache line of a transposed source, for 4-byte pixels.
constexpr int64_t kTileRows = 16;
constexpr int64_t kTileColumns = 64;

/// Calls `move(from, to)` for one channel of each pixel, a tile at a time so that transposes stay
/// in the cache.
template <class Move>
void for_each_pixel_by_tiles(const ImageView& in, const MutableImageView& out, int channel,
                             const Move move) {
  const int64_t in_step = in.strides.pixel_bytes;
  const int64_t out_step = out.strides.pixel_bytes;
  for (int64_t top = 0; top < out.shape.height; top += kTileRows) {
    for (int64_t left = 0; left < out.shape.width; left += kTileColumns) {
      const int64_t columns = std::min(kTileColumns, out.shape.width - left);
      for (int64_t y = top; y < std::min(top + kTileRows, out.shape.height); ++y) {
        const std::byte* from = in.at(y, left, channel);
        std::byte* to = out.at(y, left, channel);
        for (int64_t x = 0; x < columns; ++x) move(from + x * in_step, to + x * out_step);
      }
    }
  }
}

/// Moves runs of `bytes` bytes, one for each pixel.
void copy_tiles(const ImageView& in, const MutableImageView& out, int channel, int64_t bytes) {
  with_pixel_bytes(bytes, [&](auto size) {
    for_each_pixel_by_tiles(in, out, channel, [size](const std::byte* from, std::byte* to) {
      std::memcpy(to, from, size);
    });
  });
}

void copy_rows(const ImageView& in, const MutableImageView& out, int channel, int64_t bytes) {
  if (in.strides.row_bytes == bytes && out.strides.row_bytes == bytes) {
    std::memcpy(out.at(0, 0, channel), in.at(0, 0, channel),
                static_cast<size_t>(bytes * out.shape.height));
    return;
  }
  for (int64_t y = 0; y < out.shape.height; ++y) {
    copy_row(in.at(y, 0, channel), out.at(y, 0, channel), bytes);
  }
}

ByteMap byte_map_of(const ImageView& in) {
  const int64_t size = size_of(in.shape.dtype);
  ByteMap map;
  size_t next = 0;
  for (int channel = 0; channel < in.shape.channels; ++channel) {
    for (int64_t byte = 0; byte < size; ++byte) {
      map.offsets[next++] =
          channel * in.strides.channel_bytes + (in.byte_swapped ? size - 1 - byte : byte);
    }
  }
  return map;
}

/// Does the copy, if the columns of `in` are the rows of a packed image.
bool try_transposing(const ImageView& in, const MutableImageView& out) {
  const auto [source, result] = as_transpose(in, out);
  const Shape& shape = out.shape;
  if (!is_packed(source) || !is_packed(out) ||
      std::min(shape.height, shape.width) < smallest_transpose(shape.pixel_bytes())) {
    return false;
  }
  transpose_pixels(source, result);
  const int64_t columns = transpose_margin(shape.pixel_bytes());
  if (columns == 0) return true;
  const Cut margin{{0, shape.width - columns, shape.height, columns}};
  copy_tiles(cut_view(in, margin), cut_view(out, margin), 0, shape.pixel_bytes());
  return true;
}

bool is_close_together(const ImageView& view) {
  return std::abs(view.strides.pixel_bytes) <= 16 &&
         (view.shape.channels == 1 || std::abs(view.strides.channel_bytes) <= 16);
}

void copy_whole_pixels(const ImageView& in, const MutableImageView& out) {
  if (!try_transposing(in, out)) copy_tiles(in, out, 0, out.shape.pixel_bytes());
}

/// Copies pixels of adjacent values that no kernel takes, in the same byte order.
void copy_wide_pixels(const ImageView& in, const MutableImageView& out) {
  const int64_t bytes = out.shape.pixel_bytes();
  // Two moves of a fixed size, which may overlap, are quicker than a call of memcpy.
  const auto in_two_moves = [&](auto size) {
    for_each_pixel_by_tiles(in, out, 0, [bytes, size](const std::byte* from, std::byte* to) {
      std::memcpy(to, from, size);
      std::memcpy(to + bytes - size, from + bytes - size, size);
    });
  };
  const auto move_bytes = static_cast<int64_t>(std::bit_floor(static_cast<size_t>(bytes)));
  if (with_pixel_bytes(bytes == 32 ? 16 : move_bytes, in_two_moves)) return;
  for_each_pixel_by_tiles(
      in, out, 0, [bytes](const std::byte* from, std::byte* to) { std::memcpy(to, from, bytes); });
}

/// Copies any other views of so many channels, a few channels of a tile at a time.
void copy_in_groups(const ImageView& in, const MutableImageView& out) {
  const Shape& shape = out.shape;
  for (int64_t top = 0; top < shape.height; top += kTileRows) {
    for (int64_t left = 0; left < shape.width; left += kTileColumns) {
      const Cut tile{{top, left, std::min(kTileRows, shape.height - top),
                      std::min(kTileColumns, shape.width - left)}};
      for (int first = 0; first < shape.channels; first += kKernelChannels) {
        const int count = std::min(kKernelChannels, shape.channels - first);
        copy_pixels(cut_view(channels_in(in, first, count), tile),
                    cut_view(channels_in(out, first, count), tile));
      }
    }
  }
}

/// Interleaves the planes of many channels. A few at a time are merged in a buffer, so that each
/// move into `out` takes several values.
void merge_many_planes(const ImageView& in, const MutableImageView& out) {
  constexpr int64_t kRunPixels = 512;
  alignas(64) std::array<std::byte, kRunPixels * kKernelChannels * sizeof(float)> buffer;
  const Shape& shape = out.shape;
  for (int64_t y = 0; y < shape.height; ++y) {
    for (int64_t x = 0; x < shape.width; x += kRunPixels) {
      const Cut run{{y, x, 1, std::min(kRunPixels, shape.width - x)}};
      for (int next = 0; next < shape.channels; next += kKernelChannels) {
        const int first = std::min(next, shape.channels - kKernelChannels);
        const MutableImageView merged(buffer.data(),
                                      {1, run.rect.width, kKernelChannels, shape.dtype});
        copy_pixels(cut_view(channels_in(in, first, kKernelChannels), run), merged);
        copy_tiles(merged, cut_view(channels_in(out, first, kKernelChannels), run), 0,
                   merged.shape.pixel_bytes());
      }
    }
  }
}

void copy_planes(const ImageView& in, const MutableImageView& out) {
  for (int c = 0; c < out.shape.channels; ++c) {
    copy_rows(in, out, c, out.shape.width * size_of(out.shape.dtype));
  }
}

/// The same pixels of 6, 8, 12 or 16 adjacent bytes, as a few wider values.
template <class Byte>
BasicImageView<Byte> with_few_channels(BasicImageView<Byte> view) {
  const int64_t bytes = view.shape.pixel_bytes();
  view.shape.dtype = bytes == 6 ? DType::kUint16 : DType::kFloat32;
  view.strides.channel_bytes = size_of(view.shape.dtype);
  view.shape.channels = static_cast<int>(bytes / view.strides.channel_bytes);
  view.byte_swapped = false;
  return view;
}

bool have_adjacent_channels_alike(const ImageView& in, const ImageView& out) {
  return has_adjacent_channels(in) && has_adjacent_channels(out) &&
         in.byte_swapped == out.byte_swapped;
}

void copy_many_channels(const ImageView& in, const MutableImageView& out) {
  if (is_planar(in) && is_planar(out)) {
    copy_planes(in, out);
  } else if (have_adjacent_channels_alike(in, out)) {
    // The kernels for few channels need only the size of a pixel.
    const int64_t bytes = out.shape.pixel_bytes();
    const bool is_regrouped = bytes == 6 || (bytes <= 16 && bytes % 4 == 0);
    is_regrouped ? copy_pixels(with_few_channels(in), with_few_channels(out))
                 : copy_wide_pixels(in, out);
  } else if (is_planar(in) && is_packed(out) && size_of(out.shape.dtype) <= 4) {
    merge_many_planes(in, out);
  } else {
    copy_in_groups(in, out);
  }
}

}  // namespace

void copy_pixels(const ImageView& in, const MutableImageView& out) {
  const Shape& shape = out.shape;
  const int64_t size = size_of(shape.dtype);
  if (is_packed(in) && is_packed(out)) {
    copy_rows(in, out, 0, shape.row_bytes());
  } else if (shape.channels > kKernelChannels) {
    copy_many_channels(in, out);
  } else if (size == 8 && shape.channels > 1 && have_adjacent_channels_alike(in, out)) {
    copy_wide_pixels(in, out);
  } else if (size == 8) {
    for (int c = 0; c < shape.channels; ++c) copy_pixels(halves_of(in, c), halves_of(out, c));
  } else if (const ImageView mirrored = cut_view(in, {.rect = Rect::of(shape), .flip_x = true});
             is_packed(mirrored) && is_packed(out) && shape.row_bytes() >= kShortestMirroredRow) {
    mirror_rows(mirrored, out);
  } else if (is_planar(in) && is_planar(out)) {
    copy_planes(in, out);
  } else if (is_packed(in) && is_planar(out)) {
    split_channels(in, out);
  } else if (is_planar(in) && is_packed(out)) {
    merge_channels(in, out);
  } else if (is_packed(out) && (is_close_together(in) || in.byte_swapped)) {
    map_bytes(byte_map_of(in), in, out);
  } else if (in.byte_swapped != out.byte_swapped) {
    copy_pixels_reference(in, out);
  } else if (has_adjacent_channels(in) && has_adjacent_channels(out)) {
    copy_whole_pixels(in, out);
  } else {
    for (int c = 0; c < shape.channels; ++c) copy_tiles(in, out, c, size);
  }
}

void copy_pixels_reference(const ImageView& in, const MutableImageView& out) {
  const int64_t size = size_of(out.shape.dtype);
  const bool swap = in.byte_swapped != out.byte_swapped;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      for (int c = 0; c < out.shape.channels; ++c) {
        for (int64_t byte = 0; byte < size; ++byte) {
          out.at(y, x, c)[byte] = in.at(y, x, c)[swap ? size - 1 - byte : byte];
        }
      }
    }
  }
}

void gather_bytes(std::span<const std::byte> row, std::span<const int64_t> offsets, int64_t bytes,
                  std::byte* out) {
  if (offsets.empty()) return;
  // Three bytes take two moves, but four take one; the next run covers the extra byte.
  const auto gather = [=](auto size, auto wide) {
    const int64_t last_wide = std::ssize(row) - static_cast<int64_t>(wide);
    std::byte* to = out;
#pragma GCC unroll 4
    for (const int64_t offset : offsets.first(offsets.size() - 1)) {
      if (wide == size || offset <= last_wide) [[likely]] {
        std::memcpy(to, row.data() + offset, wide);
      } else {
        std::memcpy(to, row.data() + offset, size);
      }
      to += size;
    }
    std::memcpy(to, row.data() + offsets.back(), size);
  };
  const auto gather_fixed = [&](auto size) {
    gather(size, std::integral_constant<size_t, std::bit_ceil(size_t{decltype(size)::value})>());
  };
  if (with_pixel_bytes(bytes, gather_fixed)) return;
  const auto size = static_cast<size_t>(bytes);
  size > 16 && size <= 32 ? gather(size, std::integral_constant<size_t, 32>())
                          : gather(size, std::bit_ceil(size));
}

Cut CopyStage::plan(const Cut& wanted) {
  cut_ = cut_.then(wanted);
  const Cut needed{cut_.rect};
  cut_.rect.top = 0;
  cut_.rect.left = 0;
  return needed;
}

void CopyStage::reference(const ImageView& in, const MutableImageView& out) const {
  copy_pixels_reference(cut_view(in, cut_), out);
}

void CopyStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                    Workspace& /*workspace*/) const {
  Cut strip = cut_.then({{top, 0, out.shape.height, out.shape.width}});
  const ImageView rows = in.rows(strip.rect.top, strip.rect.height);
  strip.rect.top = 0;
  copy_pixels(cut_view(rows, strip), out);
}

}  // namespace pixlane::detail
