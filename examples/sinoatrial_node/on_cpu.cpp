// Each thread has a stretch of the strand. They meet once a step, to see each other's potentials.
#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <thread>

#include "strand.h"

namespace {

/// With fewer, threads would mostly wait.
constexpr int kCellsToAThread = 32;

struct Shared {
  std::vector<State> states;
  std::array<std::vector<double>, 2> potentials;  // In turn, so that one meeting is enough.
  std::barrier<> meeting;
  pixlane::MutableImageView traces;
};

void run_stretch(const Strand& strand, int begin, int end, Shared& shared) {
  const Settings& settings = strand.settings;
  const int last = settings.cells - 1;
  for (int64_t step = 0; step < strand.steps(); ++step) {
    std::vector<double>& potentials = shared.potentials[step % 2];
    for (int i = begin; i < end; ++i) {
      react(&strand.cells[i], &shared.states[i], settings.tissue, settings.dt);
      potentials[i] = shared.states[i].v;
    }
    if (end - begin <= last) shared.meeting.arrive_and_wait();
    for (int i = begin; i < end; ++i) {
      couple(&strand.cells[i], &shared.states[i], potentials[std::max(i - 1, 0)],
             potentials[std::min(i + 1, last)], settings.coupling, settings.dt);
    }
    if ((step + 1) % strand.steps_a_sample != 0) continue;
    auto* const row = reinterpret_cast<float*>(shared.traces.at(step / strand.steps_a_sample));
    for (int i = begin; i < end; ++i) {
      if (i % strand.cells_a_trace == 0) {
        row[i / strand.cells_a_trace] = static_cast<float>(shared.states[i].v);
      }
    }
  }
}

}  // namespace

Run run_on_cpu(const Strand& strand, int threads) {
  const int cells = strand.settings.cells;
  threads = std::clamp(cells / kCellsToAThread, 1, threads);
  Run run{pixlane::Image(strand.traces_shape()), 0,
          "on " + std::to_string(threads) + (threads == 1 ? " thread" : " threads")};
  Shared shared{strand.start,
                {std::vector<double>(cells), std::vector<double>(cells)},
                std::barrier(threads),
                run.traces.mutable_view()};
  const auto edge = [&](int64_t thread) { return static_cast<int>(cells * thread / threads); };
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> workers(threads);
    for (int i = 0; i < threads; ++i) {
      workers[i] = std::jthread([&, i] { run_stretch(strand, edge(i), edge(i + 1), shared); });
    }
  }
  run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return run;
}
