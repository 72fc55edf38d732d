#include "groups.h"

#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace fake {
namespace {

/// Where a fiber, or the scheduler, goes on.
struct Context {
  ucontext_t whole;
  std::array<void*, 5> registers;
  bool has_registers = false;
};

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
/// The compiler does not allow this in the same function as `__builtin_setjmp`. If it could return,
/// Clang would make it a tail call, and so give up the frame that the jump comes back to.
[[noreturn, gnu::noinline]] void jump_to(Context& to) {
  if (to.has_registers) __builtin_longjmp(to.registers.data(), 1);
  setcontext(&to.whole);
  std::abort();
}

/// `swapcontext` makes a system call to save the signal mask, which took 99% of a kernel's time.
[[gnu::noinline]] void switch_context(Context& from, Context& to) {
  from.has_registers = true;
  if (__builtin_setjmp(from.registers.data()) == 0) jump_to(to);
}
#else
void switch_context(Context& from, Context& to) { swapcontext(&from.whole, &to.whole); }
#endif

/// Runs the thread with its number in every group. It is started once, and never ends.
struct Fiber {
  Context context;
  bool is_started = false;
  bool finished;
  std::array<char, 64 << 10> stack;
};

struct Scheduler {
  const Function* function;
  const Arguments* arguments;
  Context context;
  std::array<Fiber, 1024> fibers;
};

Scheduler& scheduler() {
  static auto* const kOnly = std::make_unique_for_overwrite<Scheduler>().release();
  return *kOnly;
}

Fiber& current() { return scheduler().fibers.at(scheduler().function->thread->thread); }

void run_thread() { scheduler().function->entry->call(scheduler().arguments->data()); }

[[noreturn]] void diverged() {
  std::fputs("fake CUDA: only some threads of a group reached a barrier\n", stderr);
  std::abort();
}

void yield() { switch_context(current().context, scheduler().context); }

[[noreturn]] void run_fiber() {
  while (true) {
    run_thread();
    current().finished = true;
    yield();
  }
}

void start(Fiber& fiber) {
  fiber.is_started = true;
  ucontext_t& context = fiber.context.whole;
  getcontext(&context);
  context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  context.uc_link = nullptr;
  makecontext(&context, run_fiber, 0);
}

/// Runs a thread to its next barrier, and returns whether it has finished instead.
bool resume(unsigned thread) {
  scheduler().function->thread->thread = thread;
  Fiber& fiber = current();
  if (!fiber.is_started) start(fiber);
  fiber.finished = false;
  switch_context(scheduler().context, fiber.context);
  return fiber.finished;
}

void run_group(FakeThread& state, unsigned group_size) {
  state.barrier = yield;
  bool finished = resume(0);
  if (finished) {  // Without barriers, the others need no stacks of their own.
    state.barrier = diverged;
    for (state.thread = 1; state.thread < group_size; ++state.thread) run_thread();
    return;
  }
  while (true) {
    for (unsigned thread = 1; thread < group_size; ++thread) {
      if (resume(thread) != finished) diverged();
    }
    if (finished) return;
    finished = resume(0);
  }
}

}  // namespace

void run_groups(const Function& function, const Arguments& arguments, unsigned groups,
                unsigned group_size) {
  scheduler().function = &function;
  scheduler().arguments = &arguments;
  // Backwards, since nothing may depend on their order.
  for (unsigned group = groups; group-- > 0;) {
    function.thread->group = group;
    run_group(*function.thread, group_size);
  }
}

}  // namespace fake
