// Running a kernel on the host.
#pragma once

#include <cstdint>

#include "thread.h"

namespace fake {

struct Function {
  using Entry = void (*)(void*, void*, void*, void*, uint32_t, uint32_t);
  Entry entry;
  FakeThread* thread;
};

/// The values of LAUNCH_PARAMETERS.
struct Arguments {
  void* control;
  void* in;
  void* side;
  void* out;
  uint32_t list;
  uint32_t list_log2;
};

/// Each thread runs to its next barrier before the next thread starts, which is the order that a
/// missing barrier likes least. Only one launch may run at a time.
void run_groups(const Function& function, const Arguments& arguments, unsigned groups,
                unsigned group_size);

}  // namespace fake
