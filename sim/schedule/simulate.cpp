#include "schedule/simulate.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/threads.h"

namespace pixlane::sim {

using namespace detail;

namespace {

using Sides = std::array<int64_t, 2>;

constexpr int64_t kMostTiles = int64_t{1} << 17;
/// More tiles than this mostly add latency, and are slow to time, so they are tried only if no
/// others fit.
constexpr int64_t kMostUsefulTiles = 2048;

Sides on_grain(const Pass& pass, const Sides& sides) {
  return {round_up(std::min(sides[0], pass.output.height), pass.grain[0]),
          round_up(std::min(sides[1], pass.output.width), pass.grain[1])};
}

int64_t tile_count(const Pass& pass, const Sides& sides) {
  return divide_up(pass.output.height, sides[0]) * divide_up(pass.output.width, sides[1]);
}

/// Powers of two, whole rows, and even shares for the cores; from the fewest tiles to the most.
std::vector<Sides> sizes_for(const Pass& pass, int64_t cores) {
  const Shape& out = pass.output;
  std::set<Sides> all;
  for (int64_t rows = 1; rows <= 512; rows *= 2) {
    all.insert(on_grain(pass, {rows, out.width}));
    for (int64_t columns = rows; columns <= std::min<int64_t>(16 * rows, 1024); columns *= 2) {
      all.insert(on_grain(pass, {rows, columns}));
    }
  }
  for (const int64_t rounds : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32}) {
    for (int64_t across = 1; across <= 32 && rounds * cores % across == 0; across *= 2) {
      const Sides sides{divide_up(out.height, rounds * cores / across),
                        divide_up(out.width, across)};
      if (across == 1 || sides[1] >= sides[0]) all.insert(on_grain(pass, sides));
    }
  }
  std::vector sizes(all.begin(), all.end());
  std::ranges::sort(sizes, {},
                    [&](const Sides& sides) { return std::pair{tile_count(pass, sides), sides}; });
  return sizes;
}

/// An engine's idle cycles in a step are put down to the unit that ends the step.
void add_stalls(const Core& core, Cycle start, Cycle end, std::map<std::string, double>& cycles) {
  struct Ending {
    Cycle end = 0;
    const char* cause = "";
    Cycle busy = 0;
  };
  std::map<int64_t, Ending> steps;
  for (const auto& [unit, cause] : {std::pair{core.engine, "busy"},
                                    {core.io, "dram"},
                                    {core.move, "cluster memory"},
                                    {core.waiter, "barrier"}}) {
    for (const Span& span : unit != nullptr ? std::span(unit->spans()) : std::span<const Span>()) {
      Ending& step = steps[span.step];
      if (unit == core.engine) step.busy += span.end - span.start;
      if (span.end > step.end) step = {span.end, cause, step.busy};
    }
  }
  // A core that has done its last tile still comes to the barriers.
  const Unit* const last =
      core.move != nullptr && !core.move->spans().empty() ? core.move : core.io;
  const auto last_step = [](const Unit* unit) {
    return unit->spans().empty() ? -1 : unit->spans().back().step;
  };
  steps.erase(steps.upper_bound(std::max(last_step(last), last_step(core.engine))), steps.end());
  for (const auto& [number, step] : steps) {
    cycles["busy"] += static_cast<double>(step.busy);
    cycles[step.cause] += static_cast<double>(step.end - start - step.busy);
    start = step.end;
  }
  cycles["no tile"] += static_cast<double>(end - start);
}

void summarise(const Machine& machine, Chip& chip, Cycle start, Outcome& outcome) {
  const auto add_lanes = [&](const Core& core) {
    for (const Unit* unit : core.units) {
      if (!unit->spans().empty()) outcome.lanes.push_back({unit->name(), unit->spans()});
    }
  };
  for (const Cluster& cluster : chip.clusters()) {
    add_lanes(cluster.memory_core);
    for (const Core& core : cluster.cores) {
      add_lanes(core);
      add_stalls(core, start, start + outcome.cycles, outcome.engines);
    }
  }
  const auto cycles = static_cast<double>(outcome.cycles);
  for (auto& [cause, share] : outcome.engines) {
    share /= cycles * static_cast<double>(machine.clusters * machine.cores_per_cluster);
  }
  outcome.dram_use =
      static_cast<double>(chip.dram_port().cost_bytes()) / (cycles * machine.dram.bytes_per_cycle);
}

void check_schedule(const Machine& machine, const Pass& pass, const Sides& sides, bool is_staged) {
  if (is_staged && machine.cluster_bytes == 0) fail("staging needs a machine with cluster_memory");
  if (tile_count(pass, sides) > kMostTiles) {
    fail<LimitError>("tiles of {}x{} are {}; the limit is {}", sides[0], sides[1],
                     tile_count(pass, sides), kMostTiles);
  }
}

/// Of one size of tile.
struct Trials {
  std::vector<Trial> fitting;
  std::string fault;
};

Trials try_size(const Machine& machine, Pass& pass, const Sides& sides, const Choices& choices,
                bool thorough) {
  check_schedule(machine, pass, sides, choices.is_staged.value_or(false));
  const std::vector<Tile> tiles = tiles_of(pass, sides[0], sides[1]);
  Trials trials;
  for (const Schedule schedule : {Schedule{sides[0], sides[1], 2, false},
                                  {sides[0], sides[1], 1, false},
                                  {sides[0], sides[1], 2, true},
                                  {sides[0], sides[1], 1, true}}) {
    if (schedule.buffers != choices.buffers.value_or(schedule.buffers)) continue;
    if (!thorough && !trials.fitting.empty()) break;
    const bool may_stage = thorough && machine.cluster_bytes > 0;
    if (schedule.is_staged != choices.is_staged.value_or(may_stage && schedule.is_staged)) continue;
    // An array's cycles are known beforehand, so a vector unit can stand in for it.
    Chip chip(machine, dram_bytes(pass));
    program_chip(chip, pass, tiles, schedule, false);
    try {
      trials.fitting.push_back({schedule, chip.run(0)});
    } catch (const Fault& fault) {
      trials.fault = fault.what();
    }
  }
  return trials;
}

}  // namespace

Outcome simulate(const Machine& machine, Pass& pass, Schedule schedule, const Image& input,
                 Cycle start, const ClockOptions& options) {
  const Sides sides = on_grain(pass, {schedule.rows, schedule.columns});
  check_schedule(machine, pass, sides, schedule.is_staged);
  schedule = {sides[0], sides[1], schedule.buffers, schedule.is_staged};
  const std::vector<Tile> tiles = tiles_of(pass, sides[0], sides[1]);
  Chip chip(machine, dram_bytes(pass), pass.mapping);
  std::copy_n(input.data(), pass.input.bytes(), chip.dram().data());
  program_chip(chip, pass, tiles, schedule, true);
  Outcome outcome{};
  outcome.schedule = schedule;
  outcome.tiles = std::ssize(tiles);
  outcome.cycles = chip.run(start, options) - start;
  pass.finish();
  summarise(machine, chip, start, outcome);
  if (pass.stores) {
    outcome.result = Image(pass.output);
    std::copy_n(chip.dram().data() + output_offset(pass), pass.output.bytes(),
                outcome.result.data());
  }
  return outcome;
}

std::vector<Trial> sweep(const Machine& machine, Pass& pass, const Choices& choices,
                         bool thorough) {
  const int64_t cores = machine.clusters * machine.cores_per_cluster;
  const std::vector<Sides> sizes =
      choices.tile ? std::vector{on_grain(pass, *choices.tile)} : sizes_for(pass, cores);
  const auto first_with = [&](int64_t tiles) {
    const auto has_fewer = [&](const Sides& sides) { return tile_count(pass, sides) < tiles; };
    return std::min(std::ranges::count_if(sizes, has_fewer), std::ssize(sizes) - 1);
  };
  // Without a search, each core gets a few tiles, so that its buffers have something to overlap.
  int64_t next = thorough ? 0 : first_with(4 * cores);
  std::vector<Trials> all(thorough ? std::max<int64_t>(first_with(kMostUsefulTiles + 1), 1) : 1);
  std::vector<Trial> fitting;
  for (;; all.resize(1)) {
    parallel_for(std::ssize(all), 0, [&](int64_t i) {
      all[i] = try_size(machine, pass, sizes[next + i], choices, thorough);
    });
    next += std::ssize(all);
    for (const Trials& trials : all) {
      fitting.insert(fitting.end(), trials.fitting.begin(), trials.fitting.end());
    }
    if (!fitting.empty()) break;
    if (next == std::ssize(sizes) || tile_count(pass, sizes[next]) > kMostTiles) {
      fail<Error>("{}: no tile fits, not even {}x{}: {}", pass.name, sizes[next - 1][0],
                  sizes[next - 1][1], all.back().fault);
    }
  }
  // Of equals, the simplest comes first.
  std::ranges::sort(fitting, {}, [](const Trial& trial) {
    const Schedule& schedule = trial.schedule;
    return std::tuple{trial.cycles, schedule.is_staged, schedule.buffers, -schedule.columns,
                      -schedule.rows};
  });
  return fitting;
}

}  // namespace pixlane::sim
