// What threads need from the system: starting, storage of their own, and notice of a fork.
#pragma once

#include <cstdint>
#include <functional>
#include <thread>

namespace pixlane::detail {

/// Starts a thread that takes no signals, since those belong to the host program's threads. Throws
/// `OutOfMemory` if the system will not start it.
std::thread start_thread(std::function<void()> body);

/// Whether this is the thread that the process started with.
bool is_main_thread();

/// Has every `fork` call these: the first before it, and the others after it in each process. Any
/// of them may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// Returns 64 random bits from the system. If it has none, returns `seed` plus twice the process's
/// number. A forked child may call this.
uint64_t system_entropy(uint64_t seed) noexcept;

/// A pointer that has a separate value in each thread, and is destroyed when its thread ends.
class ThreadSlot {
 public:
  ThreadSlot(void* (*make)(), void (*destroy)(void*));
  /// Returns this thread's value, which is made at the first call.
  [[nodiscard]] void* get() const;

 private:
  void* (*make_)();
  void (*destroy_)(void*);
  unsigned key_ = 0;
};

/// Returns this thread's own `T`. There is one for each type, so `T` should be private to its user.
///
/// Use this instead of a `thread_local` that has a destructor. glibc allocates memory to register
/// such a destructor, and aborts the process if there is none. This throws `std::bad_alloc`.
template <class T>
T& per_thread() {
  static const ThreadSlot slot([]() -> void* { return new T(); },
                               [](void* value) { delete static_cast<T*>(value); });
  return *static_cast<T*>(slot.get());
}

}  // namespace pixlane::detail
