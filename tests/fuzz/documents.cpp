// Recipes, states, curves, meshes, kernels' signatures, and the simulator's files.
#include <cmath>

#include "device/signature.h"
#include "jobs/resume/state.h"
#include "machines/machine.h"
#include "machines/presets.h"
#include "mesh/formats.h"
#include "ops/measurements.h"
#include "pipeline/loader/state.h"
#include "pixlane/pixlane.h"
#include "targets.h"

namespace pixlane::test {
namespace {

std::vector<std::string> recipe_seeds() {
  const Pipeline many({Decode{}, Pad{1, 2, 3, 4}, Crop{1, 1, 9, 9}, Flip{}, Resize{{12, 14}},
                       RandomResizedCrop{8}, RandomVerticalFlip{}, CenterCrop{6}, Grayscale{},
                       Affine{{1, 0, 0, 0, 1, 0}}, ColorJitter{0.1, {1, 2}},
                       RandomErasing{.value = {}}, Filter2D{{{1, 2}, {3, 4}}}, LocalEnhance{},
                       ToTensor{}});
  const Pipeline print({PrintSize{.dpi = 300, .paper = "A4"},
                        Halftone{.palette = {0, 90, 255}, .tone = {.curve = {{0, 5}, {255, 90}}}}});
  const Pipeline nested(
      {RandomChoice{{RandomApply{{Invert{}, RandAugment{}}}, AugmentOp{}}, {1, 2}},
       Views{{{RandomShortestSize{{8, 9}}}, {}}}});
  const Pipeline mixing({RandomOrder{{MixUp{1, 3}, CutMix{1, 3}}}});
  return {many.to_json(), nested.to_json(), mixing.to_json(), print.to_json(),
          Pipeline({LbpHistogram{}}).to_json()};
}

bool parse_recipe(std::string_view input) {
  std::optional<Pipeline> pipeline;
  if (!succeeds([&] { pipeline = Pipeline::from_json(input); }) || !pipeline) return false;
  require(Pipeline::from_json(pipeline->to_json()).steps() == pipeline->steps());
  return true;
}

/// A usual state of a run, one whose head is as long as can be, and a loader's.
std::vector<std::string> state_seeds() {
  constexpr int64_t kMost = 999'999'999'999'999;
  const detail::RunJob job{Pipeline({Decode{}, Resize{8}}).to_json(), {{"--seed", "3"}}, 9, 7};
  const detail::RunMark most{kMost / 1000, kMost / 1000, kMost, kMost, UINT64_MAX, UINT64_MAX};
  return {detail::format_run_state({"0a-1b", {4, 1, 256, 99, 5, 6}, {}, {}, {}, false, job}),
          detail::format_run_state(
              {std::string(36, 'f'), most, most,
               Shape{INT32_MAX, kMost, UINT16_MAX, DType::kBfloat16, Layout::kScalar}, UINT64_MAX,
               true, job}),
          detail::format_state({})};
}

/// A run's state must survive being saved again.
bool parse_state(std::string_view input) {
  const auto spell = [](std::string_view option) { return std::string(option); };
  std::optional<detail::RunState> state;
  succeeds([&] { state = detail::parse_run_state(input); });
  if (!state) return succeeds([&] { detail::parse_state(input, {}, input.size() % 2 == 0); });
  require(detail::parse_run_state(detail::format_run_state(*state)) == state);
  return succeeds([&] {
    require(detail::difference(state->job, state->job, spell).empty());
    detail::difference(state->job, {Pipeline({Flip{}}).to_json(), {}}, spell);
  });
}

std::vector<std::string> curve_seeds() {
  return {"gray,measured\n0,4.5\n128,31\n255,93\n",
          "# wedge\r\nInk %;Density\r\n0%;0,05\r\n50%;\"0,6\"\r\n100%;1,4\r\n",
          "name,r,g,b\nblack,25,30,33\nwhite,232,232,232\nred,178,19,24\n",
          "GIMP Palette\nColumns: 2\n#\n  0   0   0\tBlack\n255 255 255\tWhite\n",
          "#000\n#ffffff\nc81e1e\n",
          "8.5x11in-landscape",
          "100mm"};
}

/// As a tone curve, a palette or a length. What is accepted must then work.
bool parse_curve(std::string_view input) {
  const auto accepts = [](const auto& make) {
    std::vector<Step> steps;
    if (!succeeds([&] { steps = Pipeline({make()}).steps(); })) return false;
    const uint8_t gray = 100;
    require(!(steps[0].get_if<Halftone>() != nullptr) ||
            !Pipeline(steps)(ImageView(&gray, {1, 1})).empty());
    return true;
  };
  const std::string text(input);
  return accepts([&] { return Halftone{.tone = detail::parse_tone(text)}; }) ||
         accepts([&] { return Halftone{.palette = detail::parse_palette(text)}; }) ||
         accepts([&] { return PrintSize{.dpi = 300, .paper = text}; }) ||
         accepts([&] { return PrintSize{.dpi = 300, .width = text}; });
}

std::vector<std::string> mesh_seeds() {
  const std::string points =
      from_hex("00000000 00000000 00000000 3f800000 00000000 00000000 00000000 3f800000 00000000");
  const std::string face = from_hex("00000000 00000001 00000002");
  const std::string header =
      " 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
      "element face 1\nproperty list uchar int vertex_indices\nend_header\n";
  return {
      "# a\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 \\\n 2.5\nvn 0 0 1\nf 1//1 2//1 3//1 -1//1\n",
      "ply\nformat ascii" + header + "0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
      "ply\nformat binary_big_endian" + header + points + "\3" + face,
      from_hex("fffffe") + "made\n\n" + from_hex("00000003 00000001") + points + face,
      from_hex("ffffff 000004 000001 0000 0000 0000 0064 0000 0000 0064 0064 0000 0000 0064 0009"
               "000000 000001 000002 000003")};
}

/// A mesh must have a curvature and a graph.
bool parse_mesh(std::string_view input) {
  return succeeds<DecodeError>([&] {
    const Mesh mesh = detail::parse_mesh(input);
    for (const double mean : mesh.curvature().mean) require(!std::isnan(mean));
    const int64_t source = 0;
    require(!shortest_paths(mesh.graph(), {&source, 1}, {.predecessors = true}).distances.empty());
  });
}

constexpr const char* kKernel =
    "typedef float real;\n#define INDEX unsigned int\n/* KERNEL k( */\n"
    "KERNEL k(const GLOBAL real* RESTRICT in, // a, b\n GLOBAL T* out, INDEX n) { out[0] = 1; }\n";

bool parse_kernel(std::string_view input) {
  return succeeds([&] { detail::parameters_of(input, "k", {{"T", "real"}}); });
}

std::vector<std::string> simulator_seeds() {
  std::vector<std::string> seeds;
  for (const char* name : {"mlu370", "remap"}) seeds.push_back(sim::preset_or_file(name, ".json"));
  for (const char* name : {"conv3x3", "sad", "h264"}) {
    seeds.push_back(sim::preset_or_file(name, ".txt"));
  }
  return seeds;
}

/// As a machine, or an array's program.
bool parse_for_simulator(std::string_view input) {
  static const auto array =
      sim::Machine(sim::preset_or_file("remap", ".json")).array.value_or(sim::ArraySpec{});
  return succeeds([&] { require(sim::Machine(input).clusters > 0); }) || succeeds([&] {
           require(sim::Mapping(sim::ArrayProgram(input), array).cycles_for(1, 1) > 0);
         });
}

}  // namespace

std::vector<FuzzTarget> document_targets() {
  return {{"recipe", recipe_seeds(), parse_recipe},
          {"state", state_seeds(), parse_state},
          {"curve", curve_seeds(), parse_curve},
          {"mesh", mesh_seeds(), parse_mesh},
          {"kernel", {kKernel}, parse_kernel},
          {"simulator", simulator_seeds(), parse_for_simulator}};
}

}  // namespace pixlane::test
