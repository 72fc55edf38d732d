#include "core/os/thread.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <future>
#include <new>

#include "core/fail.h"
#include "core/os/machine.h"
#include "core/os/pages.h"

namespace pixlane::detail {
namespace {

/// This is enough for malloc to extend its heap once, which it does by 128 KiB or more.
constexpr int64_t kReserveBytes = int64_t{256} << 10;

/// In a library that was loaded with `dlopen`, as Python loads ours and libstdc++, a thread's
/// `thread_local` variables are allocated when it first uses one. glibc aborts if that fails, and
/// the first use in libstdc++ would be to throw `std::bad_alloc`. So each thread uses them early.
bool allocate_thread_locals() noexcept {
  static constinit thread_local volatile int ours = 0;
  ours = std::uncaught_exceptions();
  return ours == 0;
}

[[maybe_unused]] const bool kLoadingThreadIsReady = allocate_thread_locals();

/// Returns a thread that cannot be joined if the system refuses.
std::thread start_without_signals(const auto& make_body) noexcept {
  // A new thread inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread;
  try {
    thread = std::thread(make_body());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller reports it.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

std::thread start_thread(std::function<void()> body) {
  allocate_thread_locals();
  available_memory();  // The message for a shortage needs this, and cannot look it up then.
  std::promise<void> ready;
  const std::future<void> is_ready = ready.get_future();
  // Under `ulimit -v`, the new stack could take the last of the memory. So a reserve is kept until
  // the thread needs it, and the caller waits rather than compete for it.
  const bool is_limited = address_space_limit().has_value();
  std::byte* const reserve = is_limited ? map_pages(kReserveBytes) : nullptr;
  std::thread thread;
  if (reserve != nullptr || !is_limited) {
    thread = start_without_signals([&] {
      return [body = std::move(body), ready = std::move(ready), reserve]() mutable {
        if (reserve != nullptr) unmap_pages(reserve, kReserveBytes);
        allocate_thread_locals();
        ready.set_value();
        body();
      };
    });
  }
  if (!thread.joinable()) {
    if (reserve != nullptr) unmap_pages(reserve, kReserveBytes);
    fail<OutOfMemory>("the system will not start another thread");
  }
  if (is_limited) is_ready.wait();
  return thread;
}

bool is_main_thread() { return gettid() == getpid(); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  if (pthread_atfork(before, in_parent, in_child) != 0) throw std::bad_alloc();
}

uint64_t system_entropy(uint64_t seed) noexcept {
  uint64_t entropy = seed + (static_cast<uint64_t>(getpid()) << 1);
  [[maybe_unused]] const int status = getentropy(&entropy, sizeof(entropy));
  return entropy;
}

ThreadSlot::ThreadSlot(void* (*make)(), void (*destroy)(void*)) : make_(make), destroy_(destroy) {
  if (pthread_key_create(&key_, destroy) != 0) throw std::bad_alloc();
}

void* ThreadSlot::get() const {
  if (void* const value = pthread_getspecific(key_)) return value;
  void* const value = make_();
  if (pthread_setspecific(key_, value) == 0) return value;
  destroy_(value);
  throw std::bad_alloc();
}

}  // namespace pixlane::detail
