#include "stages/measure/scan.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/threads.h"
#include "device/launches.h"
#include "stages/copy/copy.h"
#include "stages/copy/copy_device.h"
#include "stages/measure/kernels.h"
#include "stages/measure/measure_job.h"
#include "stages/measure/sums.h"

namespace pixlane::detail {
namespace {

/// Values that are not a plain array pass through the first cache, this many at a time.
constexpr int64_t kPiece = 1024;
/// Threads read their values twice, so each takes no more at a time than its cache holds.
constexpr int64_t kBlocksPerTurn = 16;

/// `count` values of a vector, from `first`.
template <class View>
View part_of(const View& vector, int64_t first, int64_t count) {
  return cut_view(vector, {{0, first, 1, count}});
}

template <class Sum>
void read_values(const ImageView& values, int64_t first, int64_t count, Sum* to) {
  const Shape& shape = values.shape;
  if (shape.layout == Layout::kVector) {
    const ImageView part = part_of(values, first, count);
    copy_pixels(part, {to, part.shape});
    return;
  }
  const int64_t row = shape.width * shape.channels;
  with_type(shape.dtype, [&]<class T>(T) {
    for (const int64_t end = first + count; first < end;) {
      const int64_t taken = std::min(end - first, row - first % row);
      const T* const from = reinterpret_cast<const T*>(values.at(first / row)) + first % row;
      to = std::transform(from, from + taken, to, [](T value) { return static_cast<Sum>(value); });
      first += taken;
    }
  });
}

template <class Sum>
void scan_block_reference(const ScanViews& views, int64_t first, int64_t end, Sum& before) {
  Sum within = 0;
  for (; first < end; first += kScanRun) {
    const int64_t count = std::min<int64_t>(kScanRun, end - first);
    std::array<Sum, kScanRun> own{};
    std::array<bool, kScanRun> is_head{};
    read_values(views.values, first, count, own.data());
    for (int64_t i = 0; views.heads && i < count; ++i) {
      is_head[i] = value_at<uint8_t>(*views.heads, 0, first + i, 0) != 0;
    }
    // The right half of each span adds the left half's last sum, unless a head comes between.
    std::array<bool, kScanRun> closed = is_head;
    for (int half = 1; half < kScanRun; half *= 2) {
      for (int i = 0; i < kScanRun; ++i) {
        if ((i & half) == 0 || closed[i]) continue;
        const int left = i / half * half - 1;
        own[i] += own[left];
        closed[i] = closed[left];
      }
    }
    std::array<Sum, kScanRun> sums;
    Sum previous = before + within;
    for (int i = 0; i < kScanRun; ++i) {
      if (is_head[i]) before = within = previous = 0;
      const Sum sum = before + (within + own[i]);
      sums[i] = with_plain_nan(views.exclusive ? previous : sum);
      previous = sum;
    }
    within += own.back();
    const MutableImageView to = part_of(views.out, first, count);
    copy_pixels_reference({sums.data(), to.shape}, to);
  }
  before += within;
}

/// Scans one block or, unless `stores`, only sums it.
template <class Sum>
ScanState<Sum> scan_block(const ScanViews& views, int64_t block, Sum before, bool stores) {
  alignas(64) std::array<Sum, kPiece> values;
  alignas(64) std::array<Sum, kPiece> sums;
  std::array<uint8_t, kPiece> heads;
  const bool plain_values = views.values.shape.layout == Layout::kVector && is_packed(views.values);
  const bool plain_heads = !views.heads || is_packed(*views.heads);
  const bool plain_out = is_packed(views.out);
  const bool all_plain = plain_values && plain_heads && plain_out;
  const bool streams = plain_out && views.out.shape.bytes() >= kStreamedBytes &&
                       reinterpret_cast<uintptr_t>(views.out.data) % 16 == 0;

  ScanState<Sum> state{before};
  const int64_t end = std::min((block + 1) * kScanBlock, views.out.shape.width);
  for (int64_t first = block * kScanBlock, count = 0; first < end; first += count) {
    // The last run may be short, and is then padded with zeros.
    const bool whole = end - first >= kScanRun;
    count = std::max((end - first) / kScanRun * kScanRun, (end - first) % kScanRun);
    if (!all_plain) count = std::min(count, kPiece);
    ScanRuns<Sum> runs{values.data(),
                       nullptr,
                       stores ? sums.data() : nullptr,
                       round_up<int64_t>(count, kScanRun),
                       views.exclusive,
                       false};
    if (plain_values && whole) {
      runs.values = reinterpret_cast<const Sum*>(views.values.at(0, first));
    } else {
      std::fill(values.data() + count, values.data() + runs.count, Sum{0});
      read_values(views.values, first, count, values.data());
    }
    if (views.heads) {
      const ImageView part = part_of(*views.heads, first, count);
      runs.heads = reinterpret_cast<const uint8_t*>(part.data);
      if (!plain_heads || !whole) {
        std::fill(heads.data() + count, heads.data() + runs.count, 0);
        copy_pixels(part, {heads.data(), part.shape});
        runs.heads = heads.data();
      }
    }
    const MutableImageView to = part_of(views.out, first, count);
    if (stores && plain_out && whole) {
      runs.out = reinterpret_cast<Sum*>(to.data);
      runs.streams = streams;
    }
    scan_runs(runs, state);
    if (runs.out == sums.data()) copy_pixels({sums.data(), to.shape}, to);
  }
  return state;
}

/// In each round every thread sums a turn of blocks, and then scans it.
template <class Sum>
void scan_with_threads(const ScanViews& views, int64_t blocks, int threads) {
  std::vector<ScanState<Sum>> states(threads * kBlocksPerTurn);
  Sum before = 0;
  for (int64_t first = 0; first < blocks; first += std::ssize(states)) {
    const int64_t count = std::min(std::ssize(states), blocks - first);
    const auto pass = [&](bool stores) {
      parallel_for(divide_up(count, kBlocksPerTurn), threads, [&](int64_t turn) {
        const int64_t end = std::min(count, (turn + 1) * kBlocksPerTurn);
        for (int64_t i = turn * kBlocksPerTurn; i < end; ++i) {
          states[i] = scan_block(views, first + i, states[i].before, stores);
        }
      });
    };
    InterruptScope::poll();
    pass(false);
    for (ScanState<Sum>& state : states) {
      state.before = before;
      before = (state.had_head ? 0 : before) + state.within;
    }
    pass(true);
  }
}

Shape shape_of_sums(const Shape& image) {
  return {1, image.bytes() / size_of(image.dtype), 1,
          image.dtype == DType::kFloat32 ? DType::kFloat32 : DType::kInt64, Layout::kVector};
}

}  // namespace

void scan_reference(const ScanViews& views) {
  with_sum_type<float>(views.out.shape.dtype, [&]<class Sum>(Sum before) {
    const int64_t count = views.out.shape.width;
    for (int64_t first = 0; first < count; first += kScanBlock) {
      InterruptScope::poll();
      scan_block_reference(views, first, std::min(first + kScanBlock, count), before);
    }
  });
}

void scan_on_cpu(const ScanViews& views, int threads) {
  const auto blocks = divide_up<int64_t>(views.out.shape.width, kScanBlock);
  threads = blocks < 4 * kBlocksPerTurn ? 1 : usable_threads(threads);
  with_sum_type<float>(views.out.shape.dtype, [&]<class Sum>(Sum before) {
    if (threads > 1) {
      scan_with_threads<Sum>(views, blocks, threads);
      return;
    }
    for (int64_t block = 0; block < blocks; ++block) {
      if (block > 0) InterruptScope::poll();
      const ScanState<Sum> state = scan_block(views, block, before, true);
      before = state.before + state.within;
    }
  });
}

void add_scan(Jobs& jobs, const ScanViews& views) {
  const DType dtype = views.out.shape.dtype;
  int64_t sum = dtype == DType::kInt64 ? kSumInt64 : kSumInt32;
  if (dtype == DType::kFloat32) {
    sum = kSumFloat32;
    jobs.require_exact_floats("a scan of float32");
  }
  const ImageView* const heads = views.heads ? &*views.heads : nullptr;
  ScanJob job{{},
              views.out.shape.width,
              heads != nullptr ? 1 : 0,
              static_cast<int32_t>(size_of(views.values.shape.dtype)),
              views.exclusive ? 1 : 0,
              0};
  const auto add = [&](const KernelFamily& family, int64_t tiles) {
    ImageView column = views.out;
    column.shape = {tiles, 1};
    job.work = work_in_tiles(views.values, column, 1, 1);
    jobs.add(family.variant({sum}), job, views.values, views.out, {}, heads);
    jobs.next_phase();
  };
  // Nothing needs the last block's total.
  const auto blocks = divide_up<int64_t>(job.count, kScanBlock);
  if (blocks > 1) {
    job.totals_only = 1;
    add(measure_kernels().scan_blocks, blocks - 1);
    add(measure_kernels().scan_totals, 1);
    job.totals_only = 0;
  }
  add(measure_kernels().scan_blocks, blocks);
}

ScanStage::ScanStage(const Shape& image, bool exclusive)
    : Stage(image, shape_of_sums(image)), exclusive_(exclusive) {}

void ScanStage::reference(const ImageView& in, const MutableImageView& out) const {
  Image packed(interleaved(in.shape));
  copy_pixels_reference(in, packed.mutable_view());
  scan_reference({packed, {}, out, exclusive_});
}

void ScanStage::run(RowSource& in, int64_t /*top*/, const MutableImageView& out,
                    Workspace& /*workspace*/) const {
  scan_on_cpu({in.rows(0, input().height), {}, out, exclusive_}, 1);
}

void ScanStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView values = views.in;
  if (input().height > 1 && values.strides.row_bytes != input().row_bytes()) {
    values = {views.scratch.data, interleaved(input())};
    values.memory = views.scratch.memory;
    add_copy(jobs, views.in, values);
    jobs.next_phase();
  }
  MutableImageView out(const_cast<std::byte*>(views.out.data), output());
  out.memory = views.out.memory;
  add_scan(jobs, {values, {}, out, exclusive_});
}

}  // namespace pixlane::detail
