// The kernels of a float32 box.
#include <cstring>

#include "core/dispatch.h"
#include "stages/convolve/float_box.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/convolve/float_box_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

void add(const float* before, const float* row, int64_t count, float* sums) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store(hn::Add(load<float>(before + i), load<float>(row + i)), sums + i);
  }
  for (; i < count; ++i) sums[i] = before[i] + row[i];
}

void down(const float* row, const float* tails, float scale, int64_t count, float* heads,
          float* means) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    prefetch(row + i, 1024);
    const Floats head = hn::Add(load<float>(heads + i), load<float>(row + i));
    store(head, heads + i);
    store(hn::Mul(hn::Add(load<float>(tails + i), head), splat(scale)), means + i);
  }
  for (; i < count; ++i) means[i] = (tails[i] + (heads[i] += row[i])) * scale;
}

/// Makes a vector of each of `count` values, with a lane for each line.
HWY_INLINE void turn(const float* lines, int64_t pitch, int64_t count, float* turned) {
  for (int64_t i = 0; i < count; i += 4) {
    Four<Ints> four;
    for (int64_t y = 0; y < 4; ++y) {
      four[y] = as<int32_t>(load_blocks(lines + y * pitch + i, lines + (y + 4) * pitch + i));
    }
    four = transpose(four);
    for (int64_t k = 0; k < 4; ++k) store(four[k], turned + (i + k) * kLanes);
  }
}

/// Sums each block both ways at once, since each sum must wait for the last.
HWY_INLINE void sum_blocks(const float* turned, int64_t pixels, int64_t channels,
                           const Blocks& blocks, float* tails, float* heads) {
  const int64_t step = channels * kLanes;
  for (int64_t first = 0, end = blocks.end_for(0); first < pixels;
       first = end, end += blocks.side) {
    for (int64_t c = 0; c < step; c += kLanes) {
      const int64_t low = first * step + c;
      const int64_t high = (HWY_MIN(end, pixels) - 1) * step + c;
      Floats tail = splat(0.0F);
      Floats head = tail;
      for (int64_t on = low, back = high; on <= high; on += step, back -= step) {
        head = hn::Add(head, load<float>(turned + on));
        tail = hn::Add(tail, load<float>(turned + back));
        store(head, heads + on);
        store(tail, tails + back);
      }
      // A window that ends with a block is all tail.
      if (end <= pixels) store(splat(0.0F), heads + high);
    }
  }
}

HWY_FLATTEN void along(float* lines, int64_t pitch, const Blocks& blocks,
                       const MutableImageView& out) {
  const int64_t channels = out.shape.channels;
  const int64_t count = out.shape.width * channels;
  const int64_t reach = (blocks.side - 1) * channels;
  const Floats scale = splat(blocks.scale());
  float* const turned = lines + kMeanRows * pitch;
  float* const tails = turned + kMeanRows * pitch;
  float* const heads = tails + kMeanRows * pitch;
  for (int64_t top = 0; top < out.shape.height; top += kLanes) {
    float* const own = lines + top * pitch;
    turn(own, pitch, count + reach, turned);
    sum_blocks(turned, out.shape.width + blocks.side - 1, channels, blocks, tails, heads);
    // Results go back into the lines, since rows that are written side by side are slow to arrive.
    for (int64_t i = 0; i < count; i += 4) {
      // The rows take turns, so each cache line of the output is asked for once, before the copy.
      for (int64_t y = top + i / 4 % 4; y < HWY_MIN(top + kLanes, out.shape.height); y += 4) {
        prefetch<2>(out.at(y), 4 * i);
      }
      Four<Ints> four;
      for (int64_t k = 0; k < 4; ++k) {
        const Floats sums = hn::Add(load<float>(tails + (i + k) * kLanes),
                                    load<float>(heads + (i + k + reach) * kLanes));
        four[k] = as<int32_t>(hn::Mul(sums, scale));
      }
      four = transpose(four);
      for (int64_t y = 0; y < 4; ++y) {
        store_blocks(four[y], own + y * pitch + i, own + (y + 4) * pitch + i);
      }
    }
  }
  for (int64_t y = 0; y < out.shape.height; ++y) {
    std::memcpy(out.at(y), lines + y * pitch, out.shape.row_bytes());
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void add_floats(const float* before, const float* row, int64_t count, float* sums) {
  PIXLANE_KERNEL(add)(before, row, count, sums);
}

void mean_down(const float* row, const float* tails, float scale, int64_t count, float* heads,
               float* means) {
  PIXLANE_KERNEL(down)(row, tails, scale, count, heads, means);
}

void mean_along(float* lines, int64_t pitch, const Blocks& blocks, const MutableImageView& out) {
  PIXLANE_KERNEL(along)(lines, pitch, blocks, out);
}

}  // namespace pixlane::detail
#endif
