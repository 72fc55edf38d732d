// A device: its driver, and the pooling and ordering that every back end shares.
//
// Everything that reads or writes an image on a device is ordered on the compute stream. The other
// two streams touch only a batch's own staging blocks.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "device/driver.h"
#include "device/memory.h"
#include "device/pool.h"
#include "device/programs.h"

namespace pixlane::detail {

/// Any thread may use it. It is never destroyed.
class Device {
 public:
  Device(Backend backend, int index, DeviceInfo info, std::unique_ptr<Driver> driver);

  [[nodiscard]] Backend backend() const { return backend_; }
  /// Its number in its back end.
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] bool has_doubles() const { return driver_->has_doubles(); }

  /// Throws unless it can give the CPU's bytes for `what`, which divides or takes floats.
  void require_exact_floats(std::string_view what) const;

  /// Whether this process was forked after the device was opened. Then `check_usable` throws, and
  /// so does every function below.
  [[nodiscard]] bool is_inherited() const;
  void check_usable() const;

  Programs& programs();

  /// Null if there is no room, even after the work under way has finished.
  Memory try_allocate(int64_t bytes, bool pinned = false);
  /// Throws `DeviceError` instead.
  Memory allocate(int64_t bytes, bool pinned = false);
  [[noreturn]] void fail_for_memory(int64_t bytes);
  /// Waits for all work, and frees the blocks that are idle.
  void release_memory();
  /// For tests under a memory checker; see `BlockPool::make_exact`.
  void use_exact_blocks() { device_pool_.make_exact(); }

  /// Calls `enqueue`, which adds work to the streams and returns the one where that work ends.
  /// `used` is kept until then. If too much earlier work is unfinished, this waits first.
  Event submit(std::vector<Memory> used, FunctionRef<Stream(Driver&)> enqueue);
  /// The same for work that ends on the compute stream. It waits if any memory is not private.
  Event compute(std::vector<Memory> used, FunctionRef<void(Driver&)> enqueue);
  void wait(const Event& event);
  void synchronize();
  /// The same, while other threads are kept from adding work, which could go on for ever.
  void drain();
  std::optional<double> seconds_between(const Event& earlier, const Event& later);

  /// The compute stream's number in DLPack's protocol, if it has one.
  std::optional<intptr_t> dlpack_stream();
  /// Lets another library use `memory`, and orders that library's stream, if given, after our work.
  /// This is also when the blocks that such libraries have freed start on their way to reuse.
  void share(const Memory& memory, std::optional<intptr_t> dlpack_stream);
  /// The shared block that has this OpenCL buffer, or null.
  Memory find_shared(void* buffer);

 private:
  struct Pending {
    Event done;
    std::vector<Memory> used;
  };

  bool is_done(const Event& event);
  /// Lets go of finished work, after waiting until no more than `most_left` is unfinished.
  void retire(size_t most_left);
  /// Runs `calls`. If they fail, waits for whatever they have started, so that its memory is safe.
  void guarded(FunctionRef<void()> calls);

  Backend backend_;
  int index_;
  DeviceInfo info_;
  uint64_t fork_token_;
  std::unique_ptr<Driver> driver_;
  BlockPool device_pool_;
  BlockPool pinned_pool_;
  Programs programs_;

  std::mutex submit_mutex_;  // Keeps one submission's calls together.
  std::mutex mutex_;         // For the members below. No driver call waits while it is held.
  std::deque<Pending> pending_;
  std::vector<std::weak_ptr<const DeviceMemory>> shared_;
};

/// "cpu" for null.
inline std::string_view name_of(const Device* device) {
  return device != nullptr ? std::string_view(device->info().name) : "cpu";
}

/// What a `DeviceError` says of a back end that was started before a fork.
[[noreturn]] void fail_inherited(std::string_view name);

}  // namespace pixlane::detail
