// The median's jobs: a network for the smallest squares, and sorted lists for every other window.
#include <algorithm>
#include <bit>

#include "core/numbers.h"
#include "device/launches.h"
#include "stages/rank/kernels.h"
#include "stages/rank/median.h"
#include "stages/rank/median_job.h"

namespace pixlane::detail {
namespace {

/// Tiles take turns in no more scratch than this, which holds 8 of the largest.
constexpr int64_t kMostScratch = int64_t{256} << 20;

bool has_network(const Window& window) {
  return window.height == window.width && window.width <= 7;
}

/// How an output is cut into tiles that each have a sorted list.
struct Lists {
  Lists(const Shape& out, const Window& window)
      : tile_height(side_for(window.height)),
        tile_width(side_for(window.width)),
        across(divide_up(out.width, tile_width)),
        tiles(divide_up(out.height, tile_height) * across * out.channels),
        words((std::min(tile_height, out.height) + window.height - 1) *
              (std::min(tile_width, out.width) + window.width - 1)),
        at_once(std::min(tiles, kMostScratch / (2 * words * int64_t{sizeof(uint32_t)}))) {}

  /// A tile is no smaller than its window, so no value is sorted more than four times.
  static int64_t side_for(uint32_t window_side) {
    return std::max(std::bit_ceil(window_side), 32U);
  }
  /// Of one of the two sets that the sort moves between.
  [[nodiscard]] int64_t bytes() const { return at_once * words * int64_t{sizeof(uint32_t)}; }

  int64_t tile_height;
  int64_t tile_width;
  int64_t across;
  int64_t tiles;
  int64_t words;
  int64_t at_once;
};

void add_lists(Jobs& jobs, const DeviceViews& views, MedianJob job, const Lists& lists) {
  job.work = work_in_tiles(views.in, views.out, lists.tile_height, lists.tile_width);
  job.tile_height = static_cast<int32_t>(lists.tile_height);
  job.tile_width = static_cast<int32_t>(lists.tile_width);
  job.list_words = static_cast<int32_t>(lists.words);
  const auto add = [&](const KernelFamily& family, int64_t first, const ImageView& list,
                       const ImageView& to) {
    job.work.out = address_of(to).offset;
    job.work.tiles = static_cast<uint32_t>(std::min(lists.at_once, lists.tiles - first));
    job.first_tile = static_cast<uint32_t>(first);
    jobs.add(family.variant({}), job, views.in, to, {}, &list);
    jobs.next_phase();
  };
  ImageView sorted = views.scratch;
  sorted.shape = {1, 1};
  ImageView spare = sorted;
  spare.data += lists.bytes();
  for (int64_t first = 0; first < lists.tiles; first += lists.at_once) {
    for (job.shift = 0; job.shift < 8 * job.value_bytes; job.shift += kDigitBits) {
      add(rank_kernels().median_sort, first, sorted, spare);
      std::swap(sorted, spare);
    }
    add(rank_kernels().median_walk, first, sorted, views.out);
  }
}

}  // namespace

int64_t MedianStage::device_scratch_bytes() const {
  return has_network(window()) ? 0 : 2 * Lists(output(), window()).bytes();
}

void MedianStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Window& shape = window();
  MedianJob job{};
  job.top = shape.rows.start - shape.rows.first_kept;
  job.left = shape.columns.start - shape.columns.first_kept;
  job.in_height = static_cast<int32_t>(input().height);
  job.in_width = static_cast<int32_t>(input().width);
  job.height = shape.height;
  job.width = shape.width;
  job.channels = shape.channels;
  job.value_bytes = static_cast<int32_t>(size_of(input().dtype));
  if (has_network(shape)) {
    const int64_t packed = job.value_bytes < 4 ? 1 : 0;
    job.work = work_in_tiles(views.in, views.out, kSmallTileRows * (1 + packed),
                             kSmallTileValues / job.channels);
    jobs.add(rank_kernels().median_small.variant({shape.width, packed}), job, views.in, views.out);
  } else {
    add_lists(jobs, views, job, Lists(output(), shape));
  }
}

}  // namespace pixlane::detail
