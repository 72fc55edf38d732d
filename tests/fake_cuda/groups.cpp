#include "groups.h"

#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace fake {
namespace {

struct Fiber {
  ucontext_t context;
  bool finished;
  std::array<char, 64 << 10> stack;
};

struct Scheduler {
  const Function* function;
  const Arguments* arguments;
  ucontext_t context;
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

/// Returns whether the thread has finished.
bool resume(unsigned thread, bool from_start) {
  scheduler().function->thread->thread = thread;
  Fiber& fiber = current();
  if (from_start) {
    fiber.finished = false;
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
    fiber.context.uc_link = &scheduler().context;
    makecontext(
        &fiber.context,
        [] {
          run_thread();
          current().finished = true;
        },
        0);
  }
  swapcontext(&scheduler().context, &fiber.context);
  return fiber.finished;
}

void run_group(FakeThread& state, unsigned group_size) {
  state.barrier = [] { swapcontext(&current().context, &scheduler().context); };
  bool finished = resume(0, true);
  if (finished) {  // Without barriers, the others need no stacks of their own.
    state.barrier = diverged;
    for (state.thread = 1; state.thread < group_size; ++state.thread) run_thread();
    return;
  }
  for (bool from_start = true;; from_start = false) {
    for (unsigned thread = 1; thread < group_size; ++thread) {
      if (resume(thread, from_start) != finished) diverged();
    }
    if (finished) return;
    finished = resume(0, false);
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
