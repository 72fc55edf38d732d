// What the fake driver tells a kernel about the thread that is running.
#pragma once

struct FakeThread {
  unsigned thread;
  unsigned group;
  void (*barrier)();
};

/// How to call a kernel. The fake compiler exports one for each, as NAME_fake_entry.
struct FakeEntry {
  const unsigned long* sizes;  ///< Of its parameters, and then 0.
  void (*call)(const unsigned long long* values);
};
