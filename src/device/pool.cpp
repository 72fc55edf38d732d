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
    if (!drop_oldest()) break;
  }
  if (exact_) return allocate_making_room(bytes);
  if (const auto idle = take_idle(bytes)) return idle;
  // Four sizes per doubling, so that batches of similar sizes share blocks.
  const auto step = std::min(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4),
                             kLargestStep);
  if (const auto fresh = allocate(round_up(bytes, step))) return fresh;
  return allocate_making_room(bytes);
}

void BlockPool::give(const Block& block, bool shared) noexcept {
  const std::scoped_lock lock(mutex_);
  // One that is too large to keep is the first to go, and so pushes no others out.
  idle_.insert(block.bytes > limits_.idle_bytes ? idle_.begin() : idle_.end(),
               {block, shared, nullptr});
  idle_bytes_ += block.bytes;
}

void BlockPool::fence_shared() {
  const std::scoped_lock lock(mutex_);
  add_fences();
}

bool BlockPool::is_overfull() {
  const std::scoped_lock lock(mutex_);
  return idle_.size() > kMaxIdleBlocks || idle_bytes_ > limits_.idle_bytes;
}

void BlockPool::release() {
  const std::scoped_lock lock(mutex_);
  add_fences();
  drop_all();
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
    if (idle->lacks_fence()) continue;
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

std::optional<Block> BlockPool::allocate_making_room(int64_t bytes) {
  if (const auto block = allocate(bytes)) return block;
  drop_all();
  if (const auto block = allocate(bytes); block || idle_.empty()) return block;
  add_fences();
  drop_all();
  return allocate(bytes);
}

/// A library frees a tensor as soon as it has queued the tensor's last use, on any of its streams.
/// Events on the streams that it named would not do: PyTorch's `record_stream`, which declares the
/// others, ignores memory that PyTorch did not allocate.
void BlockPool::add_fences() {
  if (std::ranges::none_of(idle_, &Idle::lacks_fence)) return;
  const Event others_done = driver_.record_others();
  for (Idle& idle : idle_) {
    if (idle.lacks_fence()) idle.others_done = others_done;
  }
}

/// Passes over the blocks that lack a fence, since CUDA does not promise that freeing waits for
/// their work. Returns false if there is no other.
bool BlockPool::drop_oldest() {
  const auto oldest = std::ranges::find_if_not(idle_, &Idle::lacks_fence);
  if (oldest == idle_.end()) return false;
  if (oldest->shared) driver_.wait(oldest->others_done);
  const Block block = oldest->block;
  idle_.erase(oldest);
  idle_bytes_ -= block.bytes;
  held_bytes_ -= block.bytes;
  driver_.release(block, pinned_);
  return true;
}

void BlockPool::drop_all() {
  while (drop_oldest()) {
  }
}

}  // namespace pixlane::detail
