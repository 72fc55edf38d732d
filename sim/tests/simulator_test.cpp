// The clock and the modules, with programs that are written out here.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <set>

#include "machines/presets.h"
#include "pixlane/files.h"
#include "schedule/array_work.h"
#include "schedule/simulate.h"

namespace pixlane::sim {
namespace {

Machine machine_of(const std::string& name, const std::vector<std::string>& changes = {}) {
  return Machine(preset_or_file(name, ".json"), changes);
}

Machine one_core() { return machine_of("mlu370", {"clusters=1", "cores_per_cluster=1"}); }

auto faults(const std::string& part) {
  return testing::ThrowsMessage<Fault>(testing::HasSubstr(part));
}

/// Adds one to each byte, in a given time.
class Increment final : public Pass {
 public:
  Increment(const Shape& shape, Cycle cycles) : Pass("increment", shape, shape), cycles_(cycles) {}

  [[nodiscard]] Tile tile(const Rect& result) const override {
    return {result, result, 0, cycles_};
  }
  void compute(const Tile& /*tile*/, const ImageView& in, std::byte* /*scratch*/,
               const MutableImageView& out) override {
    std::transform(in.data, in.data + in.shape.bytes(), out.data, [](std::byte value) {
      return static_cast<std::byte>(static_cast<int>(value) + 1);
    });
  }

 private:
  Cycle cycles_;
};

Image counting(const Shape& shape) {
  Image image(shape);
  for (int64_t i = 0; i < shape.bytes(); ++i) image.data()[i] = static_cast<std::byte>(i % 251);
  return image;
}

TEST(Cycles, EqualTheClosedForms) {
  // Rows of 1000 bytes, 1024 apart, touch 16 bursts; a store reads the last one too.
  const Shape shape{8, 1024};
  const int64_t load = 400 + 8 * (1024 + 64) / 128;
  const int64_t store = 400 + 8 * (1024 + 64 + 64) / 128;
  for (const int64_t n : {2, 3, 7}) {
    for (const Cycle compute : {1, 470, 600, 5000}) {
      Increment pass({n * shape.height, shape.width}, compute);
      std::vector<Tile> tiles = tiles_of(pass, shape.height, shape.width);
      for (Tile& tile : tiles) tile.source.width = tile.result.width = 1000;
      const auto cycles = [&](int buffers) {
        Chip chip(one_core(), dram_bytes(pass));
        program_chip(chip, pass, tiles, {.buffers = buffers}, false);
        return chip.run(0);
      };
      EXPECT_EQ(cycles(1), n * (load + compute + store));
      EXPECT_EQ(cycles(2), load + std::max(load, compute) +
                               (n - 2) * std::max(load + store, compute) +
                               std::max(compute, store) + store);
    }
  }
}

TEST(Cycles, AreTheSameInAnyOrderOfModulesAndWithoutSkipping) {
  const Machine machine =
      machine_of("mlu370", {"clusters=3", "dram.latency_cycles=2", "barrier_cycles=3"});
  const Image input = counting({70, 333, 3});
  for (const Schedule schedule :
       {Schedule{9, 50, 1, false}, {9, 50, 2, false}, {9, 50, 1, true}, {4, 333, 2, true}}) {
    Increment pass(input.shape(), 37);
    const auto starts = [&](const ClockOptions& options) {
      const Outcome outcome = simulate(machine, pass, schedule, input, 0, options);
      EXPECT_TRUE(std::equal(
          input.data(), input.data() + input.shape().bytes(), outcome.result.data(),
          [](std::byte a, std::byte b) { return static_cast<int>(a) + 1 == static_cast<int>(b); }));
      std::vector<Cycle> all{outcome.cycles};
      for (const Lane& lane : outcome.lanes) {
        for (const Span& span : lane.spans) all.insert(all.end(), {span.start, span.end});
      }
      return all;
    };
    const std::vector<Cycle> expected = starts({});
    for (uint32_t seed = 1; seed < 5; ++seed) EXPECT_EQ(starts({seed % 2 == 0, seed}), expected);
  }
}

TEST(Cycles, OfArraysAreTheSameInAnyOrderAndWithoutSkipping) {
  const std::array<std::filesystem::path, 1> file{testing::TempDir() + "pixlane-sim-" +
                                                  std::to_string(getpid()) + ".png"};
  write(file[0], counting({40, 50}));
  for (const char* contexts : {"array.contexts=32", "array.contexts=4"}) {
    const Machine machine = machine_of("remap", {"cores_per_cluster=3", contexts});
    const ArraySpec array = machine.array.value_or(ArraySpec{});
    const ArrayProgram program(preset_or_file("conv3x3", ".txt"));
    const Mapping mapping(program, array);
    const Work work = array_work("conv3x3", mapping, file);
    Pass& pass = *work.passes.front();
    const Cycle expected = sweep(machine, pass, {{{12, 18}}, 2, false}, false).front().cycles;
    for (uint32_t seed = 0; seed < 4; ++seed) {
      const Outcome outcome =
          simulate(machine, pass, {12, 18}, work.input, 0, {seed % 2 == 0, seed});
      EXPECT_EQ(outcome.cycles, expected);
      EXPECT_TRUE(std::equal(work.expected.data(), work.expected.data() + pass.output.bytes(),
                             outcome.result.data()));
    }
  }
  std::filesystem::remove(file[0]);
}

TEST(Dram, IsSharedByClustersAndThenByTheirCores) {
  const auto cycles = [](size_t clusters, size_t cores) {
    Chip chip(machine_of("mlu370", {"dram.bytes_per_cycle=256"}), 65536);
    for (size_t i = 0; i < clusters * cores; ++i) {
      const Core& core = chip.clusters()[i / cores].cores[i % cores];
      core.io->add(transfer("load", 0, {&chip.dram(), 0, 65536}, {core.memory, 0, 65536}));
    }
    return chip.run(0) - 400;
  };
  EXPECT_EQ(cycles(1, 1), 65536 / 128);
  EXPECT_EQ(cycles(2, 1), 65536 / 128);
  EXPECT_EQ(cycles(1, 4), 4 * 65536 / 128);
  EXPECT_EQ(cycles(8, 4), 32 * 65536 / 256);
}

TEST(Faults, ReadingAnUnfinishedTransfer) {
  for (const int64_t step : {0, 1}) {
    Chip chip(one_core(), 4096);
    const Core& core = chip.clusters()[0].cores[0];
    core.io->add(
        transfer("load", 0, {&chip.dram(), 0, 64, 4, 1024}, {core.memory, 512, 64, 4, 128}));
    core.engine->add({"between the rows", 0, {{core.memory, 576, 64, 3, 128}}, {}, 25});
    core.engine->add({"too early", step, {{core.memory, 959, 1}}});
    if (step == 1) {
      EXPECT_EQ(chip.run(0), 400 + 4 * 128 / 128 + 1);
      continue;
    }
    EXPECT_THAT([&] { chip.run(0); },
                faults("cluster0.core0.vector, cycle 25: 'too early' reads bytes of "
                       "cluster0.core0.memory, from 512 on, that the unfinished 'load'"));
  }
}

TEST(Faults, OverflowingAScratchpad) {
  Chip chip(one_core(), 4096);
  const Core& core = chip.clusters()[0].cores[0];
  core.engine->add({"fits", 0, {}, {{core.memory, 655360 - 64, 64}}, 9});
  core.io->add(transfer("load", 1, {&chip.dram(), 0, 64}, {core.memory, 655360 - 63, 64}));
  EXPECT_THAT([&] { chip.run(0); }, faults("cluster0.core0.memory, cycle 9: overflow: 'load'"));
}

TEST(Faults, ABarrierThatOneCoreNeverReaches) {
  for (const bool all_come : {true, false}) {
    Chip chip(one_core(), 64);
    const Cluster& cluster = chip.clusters()[0];
    cluster.cores[0].engine->add({"work", 0, {}, {}, 100});
    cluster.cores[0].waiter->add({"barrier", 1});
    if (all_come) {
      cluster.memory_core.waiter->add({"barrier", 0});
      EXPECT_EQ(chip.run(0), 100 + 40);
    } else {
      EXPECT_THAT([&] { chip.run(0); },
                  faults("cycle 101: deadlock; cluster0.core0.wait waits in 'barrier'"));
    }
  }
}

TEST(Links, TakeTheirOwnTimes) {
  const auto cycles = [](std::string_view kind, const std::vector<int>& sources) {
    return Links(kind, 1, 4).route(sources, false).size();
  };
  for (const auto& [kind, shift, mirror, broadcast] :
       {std::tuple{"mesh", 1, 3, 3}, {"bus", 1, 4, 1}, {"crossbar", 1, 1, 1}}) {
    EXPECT_EQ(cycles(kind, {1, 2, 3, -1}), shift) << kind;
    EXPECT_EQ(cycles(kind, {3, 2, 1, 0}), mirror) << kind;
    EXPECT_EQ(cycles(kind, {0, 0, 0, 0}), broadcast) << kind;
  }
}

/// Replays each route: a value leaves only a place that it has reached, by wires that are its
/// alone.
TEST(Links, DeliverEveryValue) {
  std::mt19937 dice(1);  // NOLINT(bugprone-random-generator-seed): tests are seeded.
  for (int trial = 0; trial < 300; ++trial) {
    const std::string_view kind = kLinkKinds[trial % 3];
    std::vector<int> sources(15);
    std::set<std::pair<int, int>> reached;  // A value, and a place.
    for (int i = 0; i < 15; ++i) {
      sources[i] = static_cast<int>(dice() % 15);
      reached.insert({i, i});
    }
    for (const std::vector<Hop>& hops : Links(kind, 3, 5).route(sources, false)) {
      std::map<int, int> drivers;
      for (const Hop& hop : hops) {
        ASSERT_TRUE(reached.contains({hop.source, hop.from})) << kind;
        for (const int wire : hop.wires) {
          ASSERT_EQ(drivers.emplace(wire, hop.source).first->second, hop.source);
        }
        const int down = std::abs(hop.to / 5 - hop.from / 5);
        const int across = std::abs(hop.to % 5 - hop.from % 5);
        ASSERT_TRUE(kind == "crossbar" ||
                    (down * across == 0 && down + across == std::ssize(hop.wires)));
        ASSERT_TRUE(kind == "bus" || hop.wires.size() == 1);
      }
      for (const Hop& hop : hops) reached.insert({hop.source, hop.to});
    }
    for (int i = 0; i < 15; ++i) ASSERT_TRUE(reached.contains({sources[i], i})) << kind;
  }
}

}  // namespace
}  // namespace pixlane::sim
