#include "core/os/process.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

namespace pixlane::detail {
namespace {

volatile std::sig_atomic_t received_signal = 0;

}  // namespace

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on a file's size is then an error that can be reported.
}

int caught_signal() { return received_signal; }

void die_of_caught_signal() { std::raise(received_signal); }

int terminal_columns() {
  if (isatty(STDERR_FILENO) == 0) return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string boot_id() {
  std::string name;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> name;
  return name;
}

void limit_reservations(int64_t stack_bytes) {
#ifdef __GLIBC__
  // Each further arena would reserve 64 MiB, and a moving threshold would keep freed blocks.
  mallopt(M_ARENA_MAX, 1);               // NOLINT(concurrency-mt-unsafe): no thread has started.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);  // NOLINT(concurrency-mt-unsafe)
#endif
  constexpr int64_t kGuardBytes = 64 << 10;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes - kGuardBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace pixlane::detail
