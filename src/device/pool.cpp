#include "device/pool.h"

#include <algorithm>
#include <bit>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

constexpr size_t kMaxIdleBlocks = 1024;
constexpr int64_t kSmallestBlock = 256;
constexpr int64_t kLargestStep = int64_t{4} << 20;

}  // namespace

BlockPool::BlockPool(Driver& driver, bool pinned, const Limits& limits)
    : driver_(driver), pinned_(pinned), limits_(limits) {}

std::optional<Block> BlockPool::take(int64_t bytes) {
  if (bytes > limits_.block_bytes) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  // Kernels read whole aligned words, so no block may end inside one.
  bytes = round_up<int64_t>(std::max<int64_t>(bytes, 1), exact_ ? 4 : kSmallestBlock);
  while (idle_.size() > kMaxIdleBlocks || idle_bytes_ > (exact_ ? 0 : limits_.idle_bytes)) {
    drop_oldest();
  }
  if (exact_) return allocate(bytes);
  if (const auto idle = take_idle(bytes)) return idle;
  // Four sizes per doubling, so that batches of similar sizes share blocks.
  const auto step = std::min(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4),
                             kLargestStep);
  if (const auto fresh = allocate(round_up(bytes, step))) return fresh;
  if (const auto exact = allocate(bytes)) return exact;
  while (!idle_.empty()) drop_oldest();
  return allocate(bytes);
}

void BlockPool::give(const Block& block, bool shared) noexcept {
  const std::scoped_lock lock(mutex_);
  // One that is too large to keep is the first to go, and so pushes no others out.
  idle_.insert(block.bytes > limits_.idle_bytes ? idle_.begin() : idle_.end(),
               {block, shared, nullptr});
  idle_bytes_ += block.bytes;
}

void BlockPool::release() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) drop_oldest();
}

void BlockPool::make_exact() {
  const std::scoped_lock lock(mutex_);
  exact_ = true;
}

int64_t BlockPool::held_bytes() {
  const std::scoped_lock lock(mutex_);
  return held_bytes_;
}

/// The smallest block that wastes no more than half its size.
std::optional<Block> BlockPool::take_idle(int64_t bytes) {
  auto best = idle_.end();
  for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
    const int64_t size = idle->block.bytes;
    if (size < bytes || size > 2 * bytes || (best != idle_.end() && size >= best->block.bytes)) {
      continue;
    }
    if (idle->shared && !idle->others_done) fence_shared();
    if (!idle->shared || driver_.is_done(idle->others_done)) best = idle;
  }
  if (best == idle_.end()) return std::nullopt;
  const Block block = best->block;
  idle_.erase(best);
  idle_bytes_ -= block.bytes;
  return block;
}

std::optional<Block> BlockPool::allocate(int64_t bytes) {
  // OpenCL drivers hand out more than there is, and fail later.
  if (bytes > limits_.block_bytes || held_bytes_ + bytes > limits_.total_bytes) return std::nullopt;
  const std::optional<Block> block = driver_.allocate(bytes, pinned_);
  if (block) held_bytes_ += bytes;
  return block;
}

/// A library frees a tensor as soon as it has queued the tensor's last use, on any of its streams.
void BlockPool::fence_shared() {
  const Event others_done = driver_.record_others();
  for (Idle& idle : idle_) {
    if (idle.shared && !idle.others_done) idle.others_done = others_done;
  }
}

void BlockPool::drop_oldest() {
  if (const Idle& oldest = idle_.front(); oldest.shared) {
    if (!oldest.others_done) fence_shared();
    driver_.wait(oldest.others_done);
  }
  const Block block = idle_.front().block;
  idle_.erase(idle_.begin());
  idle_bytes_ -= block.bytes;
  held_bytes_ -= block.bytes;
  driver_.release(block, pinned_);
}

}  // namespace pixlane::detail
