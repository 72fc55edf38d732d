#include "device/device.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "core/threads.h"

namespace pixlane::detail {
namespace {

/// One being uploaded, one computed and one downloaded. More would only hold memory.
constexpr size_t kMostPending = 3;
constexpr int64_t kMostIdlePinnedBytes = int64_t{1} << 30;
/// A model usually shares the card, so idle blocks take no more than this part of it.
constexpr int64_t kIdleShare = 8;

int64_t megabytes(int64_t bytes) { return divide_up<int64_t>(bytes, 1'000'000); }

}  // namespace

Device::Device(Backend backend, int index, DeviceInfo info, std::unique_ptr<Driver> driver)
    : backend_(backend),
      index_(index),
      info_(std::move(info)),
      fork_token_(fork_token()),
      driver_(std::move(driver)),
      device_pool_(
          *driver_, false,
          {info_.memory_bytes, info_.max_allocation_bytes, info_.memory_bytes / kIdleShare}),
      pinned_pool_(*driver_, true,
                   {max_buffer_bytes(), info_.max_allocation_bytes,
                    std::min(kMostIdlePinnedBytes, max_buffer_bytes() / kIdleShare)}),
      programs_(*driver_, info_) {
  // It is there to find overruns, which a pool's spare bytes would hide.
  if (info_.driver.find("Oclgrind") != std::string::npos) use_exact_blocks();
}

void Device::require_exact_floats(std::string_view what) const {
  if (info_.exact_floats) return;
  fail<UnsuitedSample>(
      "{} does not round divisions correctly or keep denormal numbers, so it cannot give the "
      "CPU's bytes for {}; use the CPU for that",
      info_.name, what);
}

bool Device::is_inherited() const { return fork_token_ != fork_token(); }

void Device::check_usable() const {
  if (is_inherited()) fail_inherited(info_.name);
}

Programs& Device::programs() {
  check_usable();
  return programs_;
}

Memory Device::try_allocate(int64_t bytes, bool pinned) {
  BlockPool& pool = pinned ? pinned_pool_ : device_pool_;
  for (const size_t most_left : {SIZE_MAX, size_t{0}}) {
    retire(most_left);
    if (const auto block = pool.take(bytes)) {
      return std::make_shared<const DeviceMemory>(*this, *block, pool);
    }
  }
  return nullptr;
}

Memory Device::allocate(int64_t bytes, bool pinned) {
  Memory memory = try_allocate(bytes, pinned);
  if (memory) return memory;
  if (pinned && bytes <= info_.max_allocation_bytes) {
    fail<DeviceError>("{}: out of memory: cannot pin {} MB of the host's", info_.name,
                      megabytes(bytes));
  }
  fail_for_memory(bytes);
}

void Device::fail_for_memory(int64_t bytes) {
  if (bytes > info_.max_allocation_bytes) {
    fail<UnsuitedSample>(
        "{}: out of memory: {} MB is more than its largest allocation, {} MB; use the CPU for an "
        "image so large",
        info_.name, megabytes(bytes), info_.max_allocation_bytes / 1'000'000);
  }
  fail<DeviceError>(
      "{}: out of memory: there is no room for {} MB; it has {} MB, of which Pixlane holds {} MB",
      info_.name, megabytes(bytes), info_.memory_bytes / 1'000'000,
      megabytes(device_pool_.held_bytes()));
}

void Device::release_memory() {
  synchronize();
  device_pool_.release();
  pinned_pool_.release();
}

Event Device::submit(std::vector<Memory> used, FunctionRef<Stream(Driver&)> enqueue) {
  retire(kMostPending - 1);
  const bool shared = std::ranges::any_of(
      used, [](const Memory& memory) { return memory->sharing() == Sharing::kShared; });
  Event done;
  guarded([&] {
    const std::scoped_lock lock(submit_mutex_);
    if (shared) driver_->follow(Stream::kCompute, driver_->record_others());
    done = driver_->record(enqueue(*driver_), false);
    const std::scoped_lock pending_lock(mutex_);
    pending_.push_back({done, std::move(used)});
  });
  return done;
}

Event Device::compute(std::vector<Memory> used, FunctionRef<void(Driver&)> enqueue) {
  const bool is_private = std::ranges::all_of(
      used, [](const Memory& memory) { return memory->sharing() == Sharing::kPrivate; });
  Event done = submit(std::move(used), [&](Driver& driver) {
    enqueue(driver);
    return Stream::kCompute;
  });
  if (!is_private) wait(done);
  return done;
}

bool Device::is_done(const Event& event) {
  bool done = false;
  guarded([&] { done = driver_->is_done(event); });
  return done;
}

void Device::wait(const Event& event) {
  guarded([&] { driver_->wait(event); });
  retire(SIZE_MAX);
}

void Device::synchronize() {
  guarded([&] {
    for (const Stream stream : kStreams) driver_->finish(stream);
  });
  retire(SIZE_MAX);
}

void Device::drain() {
  check_usable();
  const std::scoped_lock lock(submit_mutex_);
  synchronize();
}

std::optional<double> Device::seconds_between(const Event& earlier, const Event& later) {
  check_usable();
  return driver_->seconds_between(earlier, later);
}

std::optional<intptr_t> Device::dlpack_stream() {
  check_usable();
  return driver_->dlpack_stream(Stream::kCompute);
}

void Device::share(const Memory& memory, std::optional<intptr_t> dlpack_stream) {
  check_usable();
  if (memory->sharing() == Sharing::kPrivate && memory->block().buffer != nullptr) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(shared_, [](const auto& weak) { return weak.expired(); });
    shared_.push_back(memory);
  }
  memory->share();
  if (!dlpack_stream) {
    // Nothing shows whether the caller is capturing, so the fence is put off for as long as it can
    // be.
    if (device_pool_.is_overfull()) device_pool_.fence_shared();
    return;
  }
  const Event done = driver_->record(Stream::kCompute, false);
  if (driver_->is_capturing(*dlpack_stream)) {
    wait(done);
    return;
  }
  driver_->hand_over(*dlpack_stream, done);
  // CUDA cannot be asked whether any stream is capturing. But the thread that takes our arrays is
  // the one that captures graphs of them, and its current stream has just shown that it is not.
  device_pool_.fence_shared();
}

Memory Device::find_shared(void* buffer) {
  check_usable();
  std::unique_lock lock(mutex_);
  const auto shared = shared_;
  lock.unlock();
  for (const auto& weak : shared) {
    if (Memory memory = weak.lock(); memory && memory->block().buffer == buffer) return memory;
  }
  return nullptr;
}

void Device::retire(size_t most_left) {
  check_usable();
  for (;;) {
    std::unique_lock lock(mutex_);
    if (pending_.empty()) return;
    const Event oldest = pending_.front().done;
    const bool must_end = pending_.size() > most_left;
    lock.unlock();
    if (must_end) {
      guarded([&] { driver_->wait(oldest); });
    } else if (!is_done(oldest)) {
      return;
    }
    // Another library's block may need that library's locks to be freed, so ours is let go first.
    Pending finished;
    lock.lock();
    if (!pending_.empty() && pending_.front().done == oldest) {
      finished = std::move(pending_.front());
      pending_.pop_front();
    }
    lock.unlock();
  }
}

void Device::guarded(FunctionRef<void()> calls) {
  check_usable();
  try {
    calls();
  } catch (...) {
    std::deque<Pending> abandoned;
    {
      const std::scoped_lock lock(mutex_);
      abandoned.swap(pending_);
    }
    for (const Stream stream : kStreams) {
      try {
        driver_->finish(stream);
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a lost device runs nothing.
      }
    }
    throw;
  }
}

void fail_inherited(std::string_view name) {
  fail<DeviceError>(
      "{} was started before this process was forked, and drivers do not survive that; start "
      "workers with 'spawn', or use device 'cpu' in them",
      name);
}

}  // namespace pixlane::detail
