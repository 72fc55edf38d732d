#include "core/threads.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <thread>

#include "core/interrupt.h"
#include "core/ordered.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

int64_t parallel_sum(int64_t count, int threads) {
  std::atomic<int64_t> sum{0};
  parallel_for(count, threads, [&](int64_t i) { sum += i; });
  return sum;
}

TEST(Threads, TasksReallyRunAtOnce) {
  std::latch all_started(4);
  std::atomic<int> finished{0};
  parallel_for(4, 4, [&](int64_t /*i*/) {
    all_started.arrive_and_wait();
    ++finished;
  });
  EXPECT_EQ(finished, 4);
}

TEST(Threads, NoMoreRunThanWereAskedFor) {
  parallel_sum(100, 8);  // The pool now has threads to spare.
  std::atomic<int> running{0};
  std::atomic<bool> exceeded{false};
  parallel_for(200, 2, [&](int64_t /*i*/) {
    if (++running > 2) exceeded = true;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    --running;
  });
  EXPECT_FALSE(exceeded);
}

TEST(Threads, ConcurrentCallersShareThePool) {
  std::atomic<int> wrong{0};
  {
    std::vector<std::jthread> callers(6);
    for (auto& caller : callers) {
      caller = std::jthread([&] {
        for (int i = 0; i < 200; ++i) wrong += parallel_sum(100, 3) == 4950 ? 0 : 1;
      });
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Threads, NestedJobsRunInline) {
  std::atomic<int> elsewhere{0};
  parallel_for(8, 4, [&](int64_t /*i*/) {
    const auto outer = std::this_thread::get_id();
    parallel_for(8, 4,
                 [&](int64_t /*j*/) { elsewhere += std::this_thread::get_id() != outer ? 1 : 0; });
  });
  EXPECT_EQ(elsewhere, 0);
}

TEST(Threads, SpareThreadsGoToNestedJobs) {
  std::latch all_started(6);
  parallel_for(2, 6, [&](int64_t /*i*/) {
    EXPECT_EQ(usable_threads(0), 3);
    parallel_for(3, 6, [&](int64_t /*j*/) { all_started.arrive_and_wait(); });
  });
}

TEST(Threads, AnExceptionStopsTasksUnderWayAndReachesTheCaller) {
  const auto job = [] {
    parallel_for(3, 3, [](int64_t i) {
      if (i == 2) throw LimitError("enough");
      for (;;) InterruptScope::poll();
    });
  };
  EXPECT_THAT(job, throws<LimitError>("enough"));
  EXPECT_EQ(parallel_sum(100, 3), 4950);
}

TEST(Threads, AForkedChildDefaultsToOneButCanUseMore) {
  set_threads(3);
  std::atomic<bool> stop{false};
  const std::jthread busy([&] {
    while (!stop) parallel_sum(50, 3);
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(get_threads() == 1 && parallel_sum(100, 4) == 4950 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  stop = true;
  EXPECT_EQ(get_threads(), 3);
  set_threads(0);
}

TEST(Ordered, CommitsInOrderWithFewResultsWaiting) {
  std::vector<int64_t> committed;
  std::atomic<int64_t> produced{0};
  std::atomic<int64_t> finished{0};
  int64_t most_ahead = 0;
  ordered_for(
      500, 3,
      [&](int64_t i) {
        if (i % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
        ++produced;
        return i;
      },
      [&](int64_t i, int64_t result) {
        committed.push_back(result);
        most_ahead = std::max(most_ahead, produced - i);
      },
      [&](int64_t /*result*/) { ++finished; });
  std::vector<int64_t> expected(500);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(committed, expected);
  EXPECT_EQ(finished, 500);
  EXPECT_LE(most_ahead, 12);
}

TEST(Ordered, AFailureReleasesThoseWaitingBehindIt) {
  const auto job = [] {
    ordered_for(
        500, 3,
        [](int64_t i) {
          if (i > 0) return i;
          std::this_thread::sleep_for(std::chrono::milliseconds(30));
          throw LimitError("first");
        },
        [](int64_t /*i*/, int64_t /*result*/) {}, [](int64_t /*result*/) {});
  };
  EXPECT_THAT(job, throws<LimitError>("first"));
}

}  // namespace
}  // namespace pixlane::test
