// Operators' parameters. The input chooses an image, steps and their values, and whatever is
// accepted must survive a recipe, and give the reference's bytes. With FUZZ_SHOW=1, it prints each
// recipe.
#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <random>

#include "core/isa.h"
#include "core/text.h"
#include "ops/inference.h"
#include "ops/registry.h"
#include "pipeline/self_check/functions.h"
#include "pixlane/pixlane.h"
#include "stages/groups/groups.h"
#include "stages/window.h"
#include "targets.h"

namespace pixlane::test {
namespace {

using namespace detail;

/// The fuzzer needs many inputs a second, so more work is only lowered, or not compared.
constexpr double kMostRun = 4e7;
constexpr double kMostCompared = 4e6;

constexpr auto kWholeEdges = std::to_array<int64_t>(
    {255, 256, 511, 1023, 4095, 32768, 65535, 65536, 1'000'000, 1 << 24, (1 << 29) - 1, 1 << 29,
     INT32_MAX, int64_t{1} << 32, int64_t{1} << 53, INT64_MAX});
constexpr auto kEdges = std::to_array<double>({0.0, 5e-324, 1e-300, 1e-40, 1e-9, 0.5, 90, 1e6, 1e9,
                                               1e18, 3e38, 1e39, 1e154, 1e308, INFINITY, NAN});
constexpr auto kTexts = std::to_array<std::string_view>(
    {"random", "linear", "encoded", "A5", "4x6in-landscape", "3mm", "0.001in", "#c81e1e", "#fff"});

/// After its end, the input is zeros.
class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}

  int64_t below(size_t count) {
    const auto byte = static_cast<uint8_t>(rest_.empty() ? 0 : rest_.front());
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return static_cast<int64_t>(byte % count);
  }

  Step step(int depth = 0) {
    const Operator& op = operators()[below(operators().size())];
    Step step = op.defaults;
    for (const Parameter& parameter : op.parameters) {
      if (parameter.kind == Kind::kSteps) {
        auto& held = parameter.in<std::vector<Step>>(step);
        held.resize(depth < 2 ? 1 + below(3) : 0);
        for (Step& each : held) each = this->step(depth + 1);
      } else if (parameter.use == Use::kRequired || below(2) == 1) {
        parameter.set(step, value_for(parameter));
      }
    }
    return step;
  }

 private:
  Value number() {
    const int64_t sign = below(4) == 3 ? -1 : 1;
    switch (below(8)) {
      case 0: return {sign * below(4)};
      case 1: return {sign * below(32)};
      case 2: return {sign * below(256)};
      case 3: return {static_cast<double>(sign * below(256)) / 255};
      case 4: return {static_cast<double>(sign * below(256)) / 16};
      case 5: return {sign * kWholeEdges[below(kWholeEdges.size())]};
      case 6: return {static_cast<double>(sign) * kEdges[below(kEdges.size())]};
      default: break;
    }
    const auto power = static_cast<int>(below(256) - 128);
    return {std::ldexp(static_cast<double>(sign * below(256)), power)};
  }

  Value list(int64_t length, const auto& item) {
    Value::List items(length);
    for (Value& each : items) each = item();
    return {std::move(items)};
  }

  Value value_for(const Parameter& parameter) {
    const auto numbers = [&](int64_t length) { return list(length, [&] { return number(); }); };
    switch (parameter.kind) {
      case Kind::kOptionalBool:
      case Kind::kBool: return {below(2) == 1};
      case Kind::kChoiceOrNumber:
        if (below(4) == 0) break;
        [[fallthrough]];
      case Kind::kChoice: return {std::string(parameter.choices[below(parameter.choices.size())])};
      case Kind::kInteger:
      case Kind::kNumber: return number();
      default: break;
    }
    switch (below(6)) {
      case 0: return number();
      case 1: return numbers(2);
      case 2: return numbers(below(10));
      case 3: return {std::string(kTexts[below(kTexts.size())])};
      case 4: return {};
      default: break;
    }
    const int64_t width = below(5);
    return list(below(6), [&] { return numbers(width); });
  }

  std::string_view rest_;
};

/// About the most values that one of the references would read.
double work_of(const std::vector<Step>& steps, const Shape& shape) {
  Chain chain(shape);
  for (const Step& step : steps) lower(step, chain);
  constexpr double kForEachByte = 400;
  double most = kForEachByte * static_cast<double>(chain.shape().bytes());
  for (const Chain::Link& link : chain.links()) {
    double each = kForEachByte;
    const Stage* inner = link.stage.get();
    if (const auto* groups = dynamic_cast<const GroupsStage*>(inner)) inner = &groups->first();
    if (const auto* stage = dynamic_cast<const WindowStage*>(inner)) {
      each = std::max(each, 1.0 * stage->window().height * stage->window().width);
    }
    most = std::max(
        most, each * static_cast<double>((link.stage ? link.stage->input() : link.input).bytes()));
  }
  return most;
}

/// Which NaN a sum gives depends on the order of its operands.
void make_nans_alike(Image& image) {
  if (image.shape().dtype != DType::kFloat32) return;
  for (float& value :
       std::span(reinterpret_cast<float*>(image.data()), image.shape().bytes() / 4)) {
    if (std::isnan(value)) value = NAN;
  }
}

/// What is inferred of a result must be true, whether or not the image's size is known.
void require_inferred(std::span<const Step> steps, const Shape& image, const Shape& result) {
  if (steps.front().get_if<Decode>() != nullptr) return;
  Shape unsized = image;
  unsized.height = unsized.width = kUnknownSide;
  for (const Shape& given : {image, unsized}) {
    Shape inferred;
    // Steps that are chosen at random may differ in their channels, or refuse some images.
    if (!succeeds([&] { inferred = infer_shape(steps, given); })) {
      require((traits_of(steps) & kHoldsSteps) != 0);
      continue;
    }
    require(inferred.channels == result.channels && inferred.dtype == result.dtype &&
            inferred.layout == result.layout);
    require(!has_known_size(inferred) || inferred == result);
  }
}

bool run_steps(std::string_view input) {
  Choices choices(input);
  const Shape shape{1 + choices.below(24), 1 + choices.below(70),
                    1 + static_cast<int>(choices.below(7)), static_cast<DType>(choices.below(3))};
  std::vector<Step> steps(1 + choices.below(3));
  static const bool is_shown = !environment_variable("FUZZ_SHOW").empty();
  double work = 0;
  Image result;
  Random random({}, 0);
  const Image image = any_image(shape, random);
  const auto run = [&] {
    Image made = Pipeline(steps, {.threads = 1, .seed = 0})(image.view(), {.index = 0});
    make_nans_alike(made);
    return made;
  };
  const bool is_accepted = succeeds([&] {
    for (Step& step : steps) step = choices.step();
    const Pipeline checked(steps);
    if (is_shown) std::cerr << describe(shape) << checked.to_json();
    require(Pipeline::from_json(checked.to_json()).steps() == checked.steps());
    work = work_of(steps, shape);
    if (work <= kMostRun) result = run();
  });
  if (!result.empty()) require_inferred(steps, shape, result.shape());
  if (result.empty() || work > kMostCompared) return is_accepted;
  const Isa best = active_isa();
  set_isa(Isa::kReference);
  require(same_bytes(result, run()));
  set_isa(best);
  return true;
}

bool needs_more_than_an_image(const Operator& op) {
  return (op.traits & (kMakesViews | kOnBatch | kCallsBack)) != 0 ||
         op.defaults.get_if<RandomIoUCrop>() != nullptr;
}

/// For each operator, the first random input that it accepts.
std::vector<std::string> seeds() {
  std::mt19937 dice(1);  // NOLINT(bugprone-random-generator-seed): tests are seeded.
  std::vector<std::string> all;
  for (size_t op = 0; op < operators().size(); ++op) {
    if (needs_more_than_an_image(operators()[op])) continue;
    std::string seed{20, 33, 2, 0, 0, static_cast<char>(op)};
    const size_t fixed = seed.size();
    for (size_t tries = 0; !run_steps(seed); ++tries) {
      if (tries == 1'000'000) {
        throw std::logic_error("no seed suits " + std::string(operators()[op].name));
      }
      seed.resize(fixed + tries % 40);
      std::generate(seed.begin() + static_cast<int64_t>(fixed), seed.end(),
                    [&] { return static_cast<char>(dice() % 7); });
    }
    all.push_back(seed);
  }
  return all;
}

}  // namespace

FuzzTarget parameter_target() { return {"parameters", seeds(), run_steps}; }

}  // namespace pixlane::test
