// Pooled memory. Touching fresh pages costs more than most kernels, so large blocks are reused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace pixlane::detail {

/// The pool keeps at most this much memory idle.
inline constexpr int64_t kMaxIdleBytes = int64_t{512} << 20;

/// Uninitialised memory, aligned to 64 bytes, that returns to the pool when destroyed.
class Buffer {
 public:
  Buffer() = default;
  /// Throws `LimitError` if the machine cannot hold `bytes`.
  explicit Buffer(int64_t bytes);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  [[nodiscard]] std::byte* data() const {
    return block_ + (-reinterpret_cast<uintptr_t>(block_) & (kAlignment - 1));
  }
  /// At least the size asked for.
  [[nodiscard]] int64_t capacity() const { return capacity_; }

  static constexpr int64_t kAlignment = 64;

 private:
  void swap(Buffer& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(capacity_, other.capacity_);
  }

  std::byte* block_ = nullptr;
  int64_t capacity_ = 0;
};

/// A `Buffer` with shared ownership.
std::shared_ptr<std::byte> shared_buffer(int64_t bytes);

/// The largest buffer that can be had: all the memory that this process may use.
int64_t max_buffer_bytes();

int64_t idle_pool_bytes();

/// While one of these lives, a buffer takes only its own pages and gives them straight back. A
/// memory budget needs that.
class PoolingPause {
 public:
  PoolingPause();
  ~PoolingPause();
  PoolingPause(const PoolingPause&) = delete;
  PoolingPause& operator=(const PoolingPause&) = delete;
};

}  // namespace pixlane::detail
