// What the fake driver tells a kernel about the thread that is running.
#pragma once

struct FakeThread {
  unsigned thread;
  unsigned group;
  void (*barrier)();
};
