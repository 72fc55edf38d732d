// Halftones on every instruction set and device, and the tables behind them.
#include <numeric>

#include "conformance.h"
#include "core/views.h"
#include "device/device.h"
#include "ops/halftone.h"
#include "ops/hull.h"
#include "ops/registry.h"
#include "pipeline/dispatcher.h"
#include "stages/halftone/masks.h"
#include "stages/halftone/schedule.h"

namespace pixlane::test {
namespace {

using namespace detail;
using enum HalftoneMethod;

Colours any_colours(Dice& dice, int64_t count, size_t channels) {
  Colours palette(std::vector(count, std::vector<int>(channels)));
  for (std::vector<int>& entry : palette.entries) {
    for (int& value : entry) value = static_cast<int>(dice.between(0, 255));
  }
  palette.entries[0].assign(channels, 3);
  palette.entries[1].assign(channels, 250);
  // Threes of grays with one twice are refused, as likely to be colours.
  if (channels == 1 && count % 3 == 0) palette.entries.push_back({128});
  return palette;
}

Halftone any_grays(Dice& dice, HalftoneMethod method) {
  Halftone op{.method = method, .seed = dice.between(0, 999)};
  if (dice.one_in(2)) op.levels = dice.pick<int64_t>({3, 4, 16, 64, 65, 129, 256});
  if (op.levels == 2 && dice.one_in(3)) op.palette = any_colours(dice, dice.between(2, 9), 1);
  if (op.levels == 2 && dice.one_in(5)) op.palette = {{200, 30, 30}, {250, 250, 240}};
  op.tone = dice.pick<Tone>({{}, {}, {true}, {.curve = {{0, 9}, {50, 30}, {100, 95}}}});
  return op;
}

void add_with_any_crop(const Halftone& op, Dice& dice, Chain& chain) {
  check(op);
  lower(op, chain);
  if (!dice.one_in(4)) return;
  const Shape& shape = chain.shape();
  const int64_t top = dice.between(0, shape.height - 1);
  const int64_t left = dice.between(0, shape.width - 1);
  chain.cut({{top, left, dice.between(1, shape.height - top), dice.between(1, shape.width - left)},
             dice.one_in(3),
             dice.one_in(3)});
}

void add_any_diffusion(Dice& dice, Chain& chain) {
  const auto method = static_cast<HalftoneMethod>(dice.between(0, 4));
  Halftone op = dice.one_in(5) ? Halftone{} : any_grays(dice, method);
  if (dice.one_in(4)) op = {method, 2, any_colours(dice, dice.between(3, 20), 3), {dice.one_in(2)}};
  op.serpentine = dice.one_in(4);
  add_with_any_crop(op, dice, chain);
}

void add_any_search(Dice& dice, Chain& chain) {
  Halftone op = any_grays(dice, kStructureAware);
  op.structure_weight = dice.pick({0.0, 0.005, 0.005, 1.0});
  op.sweeps = dice.between(0, 3);
  add_with_any_crop(op, dice, chain);
}

Shape any_shape(Dice& dice) {
  return {dice.side(150), dice.side(300), dice.pick({1, 1, 1, 2, 3, 4}),
          dice.pick({DType::kUint8, DType::kUint8, DType::kUint16, DType::kFloat32})};
}

TEST_P(Conformance, Diffusions) { compare_many(120, any_shape, add_any_diffusion); }

TEST_P(Conformance, PaperOfAnyColour) {
  compare_many(40, any_shape, [](Dice& dice, Chain& chain) {
    chain.channels() = Channels::usual(chain.shape().channels);
    std::vector<double> colour(dice.pick({1, 3}));
    for (double& value : colour) value = static_cast<double>(dice.between(0, 255));
    lower_onto_paper(chain, PerChannel(colour));
  });
}

/// Threads share only rows that are this long.
TEST_P(Conformance, DiffusionsOfLongRows) {
  compare_many(
      12, [](Dice& dice) { return Shape{dice.between(30, 70), dice.between(2048, 3300), 1}; },
      add_any_diffusion);
}

TEST_P(Conformance, Screens) {
  compare_many(90, any_shape, [](Dice& dice, Chain& chain) {
    Halftone op = any_grays(dice, dice.pick({kBayer, kBlueNoise, kClustered}));
    if (op.method == kClustered) {
      op.lines_per_inch = dice.pick({45.0, 75.0, 300.0});
      op.angle_degrees = dice.pick({0.0, 15.0, 45.0});
    }
    add_with_any_crop(op, dice, chain);
  });
}

TEST_P(Conformance, Searches) {
  compare_many(36, any_shape, add_any_search);
  Dice dice(5);
  compare(noise({270, 230, 1}, dice), 1, add_any_search);
}

TEST_P(Conformance, HalftonesAfterOtherStages) {
  compare_many(24, any_shape, [](Dice& dice, Chain& chain) {
    lower(PrintSize{.dpi = 20, .paper = dice.pick({"A6", "3x9in"}), .margin = "5mm"}, chain);
    dice.one_in(3) ? add_any_search(dice, chain) : add_any_diffusion(dice, chain);
    if (dice.one_in(2)) lower(BoxBlur{3}, chain);
  });
}

/// Also on `devices`, where they can.
void compare_quality(std::span<Device* const> devices, const Image& image, const Image& dots) {
  const HalftoneQuality expected = [&] {
    const IsaScope scope(Isa::kReference);
    return halftone_quality(image, dots);
  }();
  for (Device* device : devices) {
    if (device != nullptr && !device->has_doubles()) continue;
    const IsaScope scope(device == nullptr ? std::get<Isa>(Conformance::GetParam()) : active_isa());
    EXPECT_EQ(halftone_quality(copy_to(device, image), dots), expected) << describe(image.shape());
  }
}

TEST_P(Conformance, HalftoneQuality) {
  Dice dice(4);
  for (int i = 0; i < 12; ++i) {
    const Shape shape{10 + dice.side(70), 10 + dice.side(130), dice.pick({1, 3}),
                      dice.pick({DType::kUint8, DType::kUint16})};
    const Image image = noise(shape, dice);
    compare_quality(devices, image, dice.one_in(3) ? noise(shape, dice) : halftone(image));
  }
}

TEST_P(Conformance, EveryKernelOfHalftones) {
  Dice dice(1);
  compare_steps(noise({66, 5, 1}, dice), {Halftone{}}, dice);
  compare_steps(noise({3, 70, 2}, dice), {Halftone{kJarvis, 3}}, dice);
  compare_steps(noise({4, 6, 3}, dice), {Halftone{kSierra, 2, any_colours(dice, 5, 3)}}, dice);
  compare_steps(noise({4, 6, 1}, dice), {Halftone{.method = kStucki, .serpentine = true}}, dice);
  compare_steps(noise({5, 18, 1}, dice), {Halftone{kBayer}}, dice);
  compare_steps(noise({13, 14, 1}, dice), {Halftone{.method = kStructureAware, .sweeps = 1}}, dice);
  const Image image = noise({12, 13, 1}, dice);
  compare_quality(devices, image, halftone(image));
  expect_loaded(halftone_families());
}

TEST(Halftone, TheScheduleHasEachSiteOnceAndKeepsThoseOfAPhaseApart) {
  const Schedule& schedule = search_schedule();
  const std::vector<int32_t>& sites = *schedule.sites;
  for (int site = 0; site < kMaskSites; ++site) EXPECT_EQ(sites[schedule.turns[site]], site);
  const auto around = [](int d) { return std::min(std::abs(d), kMaskSide - std::abs(d)); };
  int count = 0;
  for (int turn = 0; turn < schedule.phases * kPhaseSites; ++turn) {
    if (sites[turn] < 0) continue;
    ++count;
    for (int other = turn - turn % kPhaseSites; other < turn; ++other) {
      EXPECT_GE(std::max(around(sites[turn] / kMaskSide - sites[other] / kMaskSide),
                         around(sites[turn] % kMaskSide - sites[other] % kMaskSide)),
                13);
    }
  }
  EXPECT_EQ(count, kMaskSites);
}

TEST(Halftone, MasksHaveEachRankOnce) {
  for (Mask mask : {bayer_mask(), blue_noise_mask(), clustered_mask(8, 45), clustered_mask(2, 0),
                    clustered_mask(5.7, -15), clustered_mask(128, 75)}) {
    std::vector<int32_t> all(static_cast<size_t>(mask.side) * mask.side);
    std::iota(all.begin(), all.end(), 0);
    std::ranges::sort(mask.ranks);
    EXPECT_EQ(mask.ranks, all);
  }
}

/// A point of a hull is the nearest if no corner lies beyond it, towards the target.
TEST(Halftone, NoCornerOfAHullIsNearerThanItsNearestPoint) {
  Dice dice(6);
  const auto any = [&] { return static_cast<double>(dice.between(0, 1000)); };
  for (int i = 0; i < 500; ++i) {
    std::vector<Point> corners(dice.between(2, 12));
    for (Point& corner : corners) corner = {any(), any(), i % 3 == 0 ? 500 : any()};
    const Point to{any(), any(), any()};
    const Point nearest = nearest_in_hull(corners, to);
    double beyond = -1e9;
    for (const Point& corner : corners) {
      double along = 0;
      for (size_t c = 0; c < 3; ++c) along += (corner[c] - nearest[c]) * (to[c] - nearest[c]);
      beyond = std::max(beyond, along);
    }
    EXPECT_NEAR(beyond, 0, 0.01) << i;
  }
}

TEST(Halftone, IsWrittenAndReadBack) {
  Dice dice(7);
  const TemporaryFolder folder;
  folder.put("inks.csv", "0,0,0\n255,255,255\n200,30,30\n");
  folder.put("tone.csv", "gray,measured\n0,5\n128,30\n255,90\n");
  const Image image = noise({20, 37, 3}, dice);
  const Halftone coloured{.palette = Colours::load(folder / "inks.csv")};
  write(folder / "a.png", halftone(image, coloured), {.palette = coloured.palette});
  EXPECT_TRUE(same_pixels(read(folder / "a.png"), halftone(image, coloured)));
  const Image dots = halftone(image, {.tone = Tone::load(folder / "tone.csv")});
  write(folder / "a.tif", dots, {.dpi = 600, .levels = 2});
  EXPECT_EQ(info(folder / "a.tif").depth, 1);
  EXPECT_EQ(bytes_of(read(folder / "a.tif", {.mode = Mode::kGray})), bytes_of(dots));
}

}  // namespace
}  // namespace pixlane::test
