// Running a kernel on the host.
#pragma once

#include <vector>

#include "thread.h"

namespace fake {

struct Function {
  const FakeEntry* entry;
  FakeThread* thread;
};

/// The bytes of each.
using Arguments = std::vector<unsigned long long>;

/// Each thread runs to its next barrier before the next thread starts, which is the order that a
/// missing barrier likes least. Only one launch may run at a time.
void run_groups(const Function& function, const Arguments& arguments, unsigned groups,
                unsigned group_size);

}  // namespace fake
