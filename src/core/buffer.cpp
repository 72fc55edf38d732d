#include "core/buffer.h"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/os/machine.h"
#include "core/os/pages.h"
#include "core/os/thread.h"

namespace pixlane::detail {
namespace {

#ifdef PIXLANE_EXACT_BUFFERS
// For AddressSanitizer, which cannot see an overrun into a pooled block's or an alignment's slack.
constexpr int64_t kSmallestPooled = int64_t{4} << 20;
void* allocate_small(size_t bytes) { return allocate_aligned(Buffer::kAlignment, bytes); }
#else
// Below this size malloc already reuses its pages, and is quicker than a lock.
constexpr int64_t kSmallestPooled = int64_t{32} << 10;
void* allocate_small(size_t bytes) { return std::malloc(bytes + Buffer::kAlignment); }
#endif

constexpr size_t kMaxIdleBlocks = 512;
constexpr int64_t kPage = 4096;

constinit std::atomic<int> pauses{0};

struct Block {
  std::byte* memory = nullptr;
  int64_t bytes = 0;
};

/// Blocks come straight from the kernel, so that one which leaves the pool leaves the process.
Block map_block(int64_t bytes) {
  // There are four sizes for each doubling, so that images of similar sizes share blocks.
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4);
  bytes = round_up(bytes, pauses == 0 ? step : kPage);
  return {map_pages(bytes), bytes};
}

class BlockPool {
 public:
  /// The pool is never destroyed, because buffers may outlive static objects.
  static BlockPool& instance() {
    static auto* const pool = new BlockPool;
    return *pool;
  }

  Block take(int64_t bytes) {
    if (const Block idle = take_idle(bytes); idle.memory != nullptr) return idle;
    if (const Block fresh = map_block(bytes); fresh.memory != nullptr) return fresh;
    drop_all();
    return map_block(bytes);
  }

  void drop_all() {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) drop_oldest();
  }

  void give(Block block) noexcept {
    if (block.bytes > kMaxIdleBytes || pauses > 0) {
      unmap_pages(block.memory, block.bytes);
      return;
    }
    const std::scoped_lock lock(mutex_);
    while (idle_.size() == kMaxIdleBlocks || idle_bytes_ + block.bytes > kMaxIdleBytes) {
      drop_oldest();
    }
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
  }

  int64_t idle_bytes() {
    const std::scoped_lock lock(mutex_);
    return idle_bytes_;
  }

 private:
  BlockPool() {
    idle_.reserve(kMaxIdleBlocks);  // So that give() never allocates.
    // A fork must not copy the mutex while another thread holds it.
    const auto unlock = [] { instance().mutex_.unlock(); };
    on_fork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  /// Of the blocks that would waste at most half their size, takes the most recently used, which
  /// is the most likely to be in the cache.
  Block take_idle(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    for (auto block = idle_.rbegin(); block != idle_.rend(); ++block) {
      if (block->bytes < bytes || block->bytes > 2 * bytes) continue;
      const Block found = *block;
      idle_.erase(std::next(block).base());
      idle_bytes_ -= found.bytes;
      return found;
    }
    return {};
  }

  void drop_oldest() noexcept {
    unmap_pages(idle_.front().memory, idle_.front().bytes);
    idle_bytes_ -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }

  std::mutex mutex_;
  std::vector<Block> idle_;  // Oldest first.
  int64_t idle_bytes_ = 0;
};

}  // namespace

Buffer::Buffer(int64_t bytes) {
  Block block;
  if (bytes < kSmallestPooled) {
    block = {static_cast<std::byte*>(allocate_small(static_cast<size_t>(bytes))), bytes};
  } else if (bytes <= max_buffer_bytes()) {
    block = BlockPool::instance().take(bytes);
  }
  if (block.memory == nullptr) fail_to_allocate(bytes);
  block_ = block.memory;
  capacity_ = block.bytes;
}

Buffer::~Buffer() {
  if (capacity_ < kSmallestPooled) {
    std::free(block_);
  } else {
    BlockPool::instance().give({block_, capacity_});
  }
}

std::shared_ptr<std::byte> shared_buffer(int64_t bytes) {
  const auto owner = std::make_shared<Buffer>(bytes);
  return {owner, owner->data()};
}

int64_t max_buffer_bytes() { return available_memory(); }

int64_t idle_pool_bytes() { return BlockPool::instance().idle_bytes(); }

PoolingPause::PoolingPause() {
  BlockPool::instance().drop_all();
  ++pauses;
}

PoolingPause::~PoolingPause() { --pauses; }

}  // namespace pixlane::detail
