// Device memory and pinned memory take far longer to allocate than to use, so blocks are kept.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "device/driver.h"

namespace pixlane::detail {

class BlockPool {
 public:
  struct Limits {
    int64_t total_bytes;
    int64_t block_bytes;
    int64_t idle_bytes;
  };

  BlockPool(Driver& driver, bool pinned, const Limits& limits);

  /// A block of at least `bytes` that no work is using, or nothing if there is no room.
  std::optional<Block> take(int64_t bytes);
  /// None of our work may still be using the block. If it was `shared` with another library, that
  /// one's work may, and the block is neither reused nor freed before it has a fence. This calls no
  /// driver, so any destructor may.
  void give(const Block& block, bool shared) noexcept;
  /// Gives each idle shared block a fence: the end of all the work that the device has now. Call it
  /// only when no graph is being captured. `take` calls it only if there is no other way to find
  /// room.
  void fence_shared();
  /// Whether the idle blocks are over their limit.
  [[nodiscard]] bool is_overfull();

  /// Frees every idle block.
  void release();
  /// From now on, blocks are new and no larger than asked, so that memory checkers see every
  /// overrun.
  void make_exact();

  /// Idle or in use.
  [[nodiscard]] int64_t held_bytes();

 private:
  struct Idle {
    Block block;
    bool shared;
    Event others_done;  ///< For a shared block, once `fence_shared` has seen it.

    [[nodiscard]] bool lacks_fence() const { return shared && !others_done; }
  };

  std::optional<Block> take_idle(int64_t bytes);
  std::optional<Block> allocate(int64_t bytes);
  std::optional<Block> allocate_making_room(int64_t bytes);
  void add_fences();
  bool drop_oldest();
  void drop_all();

  Driver& driver_;
  bool pinned_;
  Limits limits_;
  std::mutex mutex_;
  std::vector<Idle> idle_;  // Oldest first.
  bool exact_ = false;
  int64_t idle_bytes_ = 0;
  int64_t held_bytes_ = 0;
};

}  // namespace pixlane::detail
