#include "stages/enhance/counts.h"

#include <array>
#include <bit>

#include "core/bytes.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "stages/enhance/enhance_job.h"
#include "stages/enhance/kernels.h"

namespace pixlane::detail {
namespace {

/// Below this, clearing and adding up the copies costs more than they save.
constexpr int64_t kFewestForCopies = 4096;

/// `channels` is a number, or a compile-time constant.
template <class T>
void count_plainly(const ImageView& in, auto channels, auto* counts) {
  constexpr int64_t kLevels = int64_t{1} << 8 * sizeof(T);
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* pixel = reinterpret_cast<const T*>(in.at(y));
    for (const T* const end = pixel + in.shape.width * channels; pixel < end; pixel += channels) {
      for (int c = 0; c < channels; ++c) ++counts[c * kLevels + pixel[c]];
    }
  }
}

/// Vectors cannot count. What slows it is that neighbours are often equal, and must wait for each
/// other's count; so each of a run of values has its own copy of the counts.
template <int kChannels>
void count_in_copies(const ImageView& in, uint32_t* counts) {
  constexpr int kCopies = kChannels == 3 ? 6 : 8;
  // The spare line keeps the copies from aliasing.
  std::array<std::array<uint32_t, 256 + 16>, kCopies> copies{};
  const int64_t values = in.shape.width * kChannels;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const row = reinterpret_cast<const uint8_t*>(in.at(y));
    int64_t i = 0;
    for (; i + 8 <= values; i += kCopies) {
      const auto eight = word_at<uint64_t>(row + i);
      static_assert(std::endian::native == std::endian::little);
      for (int k = 0; k < kCopies; ++k) ++copies[k][eight >> 8 * k & 255];
    }
    for (; i < values; ++i) ++copies[i % kCopies][row[i]];
  }
  for (int64_t k = 0; k < kCopies; ++k) {
    for (int64_t level = 0; level < 256; ++level) {
      counts[k % kChannels * 256 + level] += copies[k][level];
    }
  }
}

}  // namespace

void count_levels(const ImageView& in, std::span<uint32_t> counts) {
  if (const int channels = in.shape.channels; channels > kKernelChannels) {
    in.shape.dtype == DType::kUint16 ? count_plainly<uint16_t>(in, channels, counts.data())
                                     : count_plainly<uint8_t>(in, channels, counts.data());
    return;
  }
  with_channels(in.shape.channels, [&](auto channels) {
    if (in.shape.dtype == DType::kUint16) {
      count_plainly<uint16_t>(in, channels, counts.data());
    } else if (in.shape.height * in.shape.row_bytes() < kFewestForCopies) {
      count_plainly<uint8_t>(in, channels, counts.data());
    } else {
      count_in_copies<channels>(in, counts.data());
    }
  });
}

void count_few(const ImageView& in, std::span<int64_t> counts) {
  const auto count = [&](auto channels) {
    in.shape.dtype == DType::kUint16 ? count_plainly<uint16_t>(in, channels, counts.data())
                                     : count_plainly<uint8_t>(in, channels, counts.data());
  };
  in.shape.channels == 1 ? count(std::integral_constant<int, 1>()) : count(in.shape.channels);
}

void add_clearing(Jobs& jobs, const ImageView& in, const Size& cell, const ImageView& counts) {
  if (cell.height * cell.width > UINT32_MAX) {
    fail<UnsuitedSample>("a device counts fewer than 2^32 pixels; use the CPU for this image");
  }
  jobs.add(variant_of(EnhanceKernel::kSetCounts),
           CountsJob{work_in_items(counts, counts, counts.shape.width), 0}, in, counts);
  jobs.next_phase();
}

void add_counting(Jobs& jobs, const ImageView& in, const Size& grid, const Size& cell,
                  const ImageView& counts) {
  add_clearing(jobs, in, cell, counts);
  ImageView tiles = counts;
  tiles.shape.height = grid.height * divide_up<int64_t>(cell.height, kCountRows);
  tiles.shape.width = grid.width * divide_up<int64_t>(cell.width * in.shape.channels, kCountValues);
  CountJob job{work_in_tiles(in, tiles, 1, 1),
               static_cast<int32_t>(cell.height),
               static_cast<int32_t>(cell.width),
               static_cast<int32_t>(grid.width),
               static_cast<int32_t>(grid.height * grid.width),
               in.shape.channels,
               static_cast<int32_t>(size_of(in.shape.dtype)),
               static_cast<int32_t>(counts.shape.width)};
  job.work.height = static_cast<int32_t>(in.shape.height);
  job.work.width = static_cast<int32_t>(in.shape.width);
  jobs.add(variant_of(EnhanceKernel::kCountLevels), job, in, counts);
  jobs.next_phase();
}

}  // namespace pixlane::detail
