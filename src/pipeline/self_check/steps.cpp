#include "pipeline/self_check/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/matrix.h"
#include "core/threads.h"
#include "device/device.h"
#include "ops/registry.h"
#include "pipeline/dispatcher.h"
#include "pipeline/presets.h"
#include "pipeline/recipe.h"
#include "pipeline/self_check/functions.h"
#include "pixlane/pixlane.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kCases = 60;
/// Parameters are drawn blindly, and drawn again until the CPU accepts them.
constexpr int kMostDraws = 200;

/// Six or more are a matrix, which is near the identity so that much of the image stays in view.
Value any_numbers(int count, Random& random) {
  const double step = std::array{0.1, 1.0, 20.0}[random.below(3)];
  Value::List numbers;
  double last = 0;
  for (int i = 0; i < count; ++i) {
    last += step * static_cast<double>(random.below(3));
    const double reach = i < 6 ? 0.7 : 0.003 * static_cast<double>(random.below(2));
    numbers.emplace_back(count < 6 ? last : kIdentity[i] + random.uniform(-reach, reach));
  }
  return {std::move(numbers)};
}

Value any_weights(Random& random) {
  const auto side = [&] { return 1 + random.below(random.below(4) == 0 ? 20 : 5); };
  Value::List rows(random.below(2) == 0 ? 1 : side());
  const int64_t width = side();
  for (Value& row : rows) {
    Value::List weights(width);
    for (Value& weight : weights) {
      weight = {random.uniform(-1, 3) / static_cast<double>(width * std::ssize(rows))};
    }
    row = {std::move(weights)};
  }
  return {std::move(rows)};
}

/// Whole radii have ties, and long ones have kernels of their own.
Value any_scales(Random& random) {
  Value::List scales(1 + random.below(2));
  for (Value& scale : scales) {
    const double radius =
        random.below(3) == 0 ? random.uniform(0.1, 12) : 1.0 + static_cast<double>(random.below(3));
    scale = {Value::List{{4 + 4 * random.below(2) + random.below(2) * random.below(25)}, {radius}}};
  }
  return {std::move(scales)};
}

/// Small odd squares have kernels of their own, and a long median would take a slow device minutes.
Value any_size(const Operator& op, Random& random) {
  if (random.below(3) == 0) return {3 + 2 * random.below(3)};
  const auto side = [&] {
    return op.name == "median" ? 1 + 2 * random.below(3) * random.below(5) : any_side(random);
  };
  return {Value::List{{side()}, {side()}}};
}

Value any_value(const Operator& op, const Parameter& parameter, Random& random) {
  switch (parameter.kind) {
    case Kind::kOptionalBool:
    case Kind::kBool: return {random.below(2) == 1};
    case Kind::kOptionalInteger:
    case Kind::kInteger: return {random.below(random.below(2) == 0 ? 6 : 30)};
    case Kind::kNumber: return {random.uniform(0, 2)};
    case Kind::kChoiceOrNumber:
      if (random.below(4) == 0) break;
      [[fallthrough]];
    case Kind::kChoice:
      return {std::string(parameter.choices[random.below(std::ssize(parameter.choices))])};
    case Kind::kNumbers:
      return any_numbers(parameter.choices[random.below(std::ssize(parameter.choices))][0] - '0',
                         random);
    case Kind::kList: return {Value::List{{any_side(random)}, {any_side(random)}}};
    case Kind::kWeights: return any_weights(random);
    case Kind::kScales: return any_scales(random);
    case Kind::kOptionalSize:
    case Kind::kSize: return any_size(op, random);
    case Kind::kRange: return {Value::List{{random.uniform(0.1, 0.6)}, {random.uniform(0.6, 1)}}};
    case Kind::kFillOrNoise:
      if (random.below(2) == 0) return {"random"};
      break;
    default: break;
  }
  return random.below(2) == 0 ? Value{random.below(256)} : Value{random.uniform(0.1, 1)};
}

/// Few of its parameters go together, so they are not drawn blindly.
Halftone any_halftone(Random& random) {
  Halftone op{.method = static_cast<HalftoneMethod>(random.below(9)), .seed = random.below(100)};
  if (random.below(3) == 0) op.levels = 2 + random.below(random.below(2) == 0 ? 15 : 255);
  if (op.levels == 2 && random.below(2) == 0) {
    const size_t channels = 1 + 2 * random.below(2);
    op.palette.entries.assign(2 + random.below(8), std::vector<int>(channels));
    for (std::vector<int>& entry : op.palette.entries) {
      for (int& value : entry) value = static_cast<int>(random.below(256));
    }
  }
  op.tone = std::array{Tone{}, Tone{}, Tone{true},
                       Tone{.curve = {{0, 5}, {128, 30}, {255, 90}}}}[random.below(4)];
  op.serpentine = op.method <= HalftoneMethod::kSierra && random.below(3) == 0;
  if (op.method == HalftoneMethod::kStructureAware) op.sweeps = random.below(3);
  if (op.method == HalftoneMethod::kClustered) op.angle_degrees = random.uniform(0, 90);
  return op;
}

const Operator& any_operator(Random& random) {
  for (;;) {
    const Operator& op = operators()[random.below(std::ssize(operators()))];
    if (op.serves_alone()) return op;
  }
}

Step drawn_step(const Operator& op, Random& random) {
  if ((op.defaults.get_if<Halftone>() != nullptr)) return any_halftone(random);
  if ((op.defaults.get_if<PrintSize>() != nullptr)) {
    return PrintSize{.dpi = random.uniform(5, 30), .paper = "A5", .margin = "1cm"};
  }
  if ((op.traits & kHoldsSteps) != 0) {
    const auto held = [&] { return drawn_step(any_operator(random), random); };
    return RandomChoice{{held(), RandomApply{{held(), held()}}, held()}, {}, 2};
  }
  if (op.defaults.get_if<RandomPhotometricDistort>() != nullptr) return op.defaults;
  Step step = op.defaults;
  for (const Parameter& parameter : op.parameters) {
    if (parameter.use == Use::kRequired || random.below(4) > 0) {
      parameter.set(step, any_value(op, parameter, random));
    }
  }
  if (auto* decode = step.get_if<Decode>()) decode->page.reset();  // The files have one page.
  return step;
}

/// Steps, and a batch for them.
struct Case {
  std::vector<Step> steps;
  std::vector<Image> images{};
  /// A sample is the first image as a file, if there is one, or else this cut of each image.
  std::vector<std::byte> file{};
  std::vector<Cut> cuts{};
  bool starts_on_device = false;

  void add_image(const Shape& shape, Random& random) {
    images.push_back(any_image(shape, random));
    const int64_t left = random.below(2) * random.below(std::min<int64_t>(shape.width, 4));
    const bool turned = random.below(4) == 0;
    cuts.push_back(Cut{{0, left, shape.height, shape.width - left}});
    cuts.back() = cuts.back().then(
        Cut::upright(cuts.back().shape(shape), turned ? 1 + static_cast<int>(random.below(8)) : 1));
  }

  [[nodiscard]] std::vector<Image> run(Device* device) const {
    std::vector<Image> placed = images;
    std::vector<Source> sources;
    for (size_t i = 0; i < images.size(); ++i) {
      if (device != nullptr && starts_on_device) placed[i] = copy_to(device, images[i]);
      sources.push_back(file.empty() ? Source(cut_view(placed[i].view(), cuts[i]))
                                     : Source(ByteSpan(file)));
    }
    return Pipeline(steps, {.device = std::string(name_of(device)), .seed = 0})
        .batch(sources)
        .images;
  }

  [[nodiscard]] std::string text() const {
    std::string recipe = format_recipe(steps);
    std::erase(recipe, '\n');
    return fmt::format("{} on {}", recipe, describe(cuts.front().shape(images.front().shape())));
  }
};

Case case_of(std::vector<Step> steps, Random& random) {
  Case drawn{std::move(steps)};
  const bool reads_files = (drawn.steps.front().get_if<Decode>() != nullptr);
  const auto dtype =
      random.below(2) == 0 ? DType::kUint8 : static_cast<DType>(random.below(reads_files ? 2 : 3));
  const Shape shape{any_side(random), any_side(random),
                    1 + static_cast<int>(random.below(reads_files ? 4 : 6)), dtype};
  drawn.add_image(shape, random);
  drawn.starts_on_device = random.below(2) == 0;
  if (reads_files) {
    const bool suits_jpeg = dtype == DType::kUint8 && shape.channels % 2 == 1;
    drawn.file = (suits_jpeg ? kJpeg : kPng)
                     .encode(drawn.images.front(),
                             {Channels::usual(drawn.images.front().shape().channels)}, {});
  }
  return drawn;
}

Case chain_case(Random& random) {
  std::vector<Step> steps(2 + random.below(3));
  for (Step& step : steps) {
    step = drawn_step(any_operator(random), random);
  }
  return case_of(std::move(steps), random);
}

Case preset_case(Random& random) {
  const std::vector<std::string_view> names = preset_names();
  Case drawn{preset_steps(names[random.below(std::ssize(names))])};
  for (int i = 0; i < 8; ++i) {
    drawn.add_image(
        {100 + random.below(500), 100 + random.below(500), random.below(6) == 0 ? 1 : 3}, random);
  }
  drawn.starts_on_device = random.below(2) == 0;
  return drawn;
}

/// The result of one case, as a row of its own.
CheckResult check_case(Device& device, FunctionRef<Case(Random&)> draw, Random random) {
  for (int attempt = 0; attempt < kMostDraws; ++attempt) {
    const Case drawn = draw(random);
    std::vector<Image> expected;
    try {
      expected = drawn.run(nullptr);
    } catch (const Error&) {
      continue;
    }
    try {
      if (std::ranges::equal(drawn.run(&device), expected, same_bytes)) return {"", 1};
      return {"", 1, 0, "different bytes for " + drawn.text()};
    } catch (const Error& error) {
      const bool is_refusal = dynamic_cast<const UnsuitedSample*>(&error) != nullptr;
      if (is_refusal && !(device.info().exact_floats && device.has_doubles())) return {"", 0, 1};
      return {"", 1, 0, fmt::format("{}, for {}", error.what(), drawn.text())};
    }
  }
  return {};
}

CheckResult check_row(Device& device, std::string_view name, int64_t cases,
                      FunctionRef<Case(Random&)> draw) {
  std::vector<CheckResult> each(cases);
  parallel_for(cases, 0, [&](int64_t i) {
    each[i] = check_case(device, draw, Random({.index = static_cast<uint64_t>(i)}, name.size()));
  });
  CheckResult row{std::string(name)};
  for (const CheckResult& one : each) {
    row.cases += one.cases;
    row.refused += one.refused;
    if (row.failure.empty()) row.failure = one.failure;
  }
  if (row.cases + row.refused == 0) row.failure = "no valid parameters could be drawn";
  return row;
}

}  // namespace

void check_device(Device& device, FunctionRef<void(const CheckResult&)> report) {
  for (const Operator& op : operators()) {
    if (!op.serves_alone() && op.defaults.get_if<RandomChoice>() == nullptr) continue;
    report(check_row(device, op.name, kCases,
                     [&](Random& random) { return case_of({drawn_step(op, random)}, random); }));
  }
  report(check_jpeg_decoding(device));
  report(check_vector_scans(device));
  report(check_halftone_quality(device));
  report(check_paths(device));
  report(check_row(device, "chains of steps", 2 * kCases,
                   [](Random& random) { return chain_case(random); }));
  report(check_row(device, "batches of mixed sizes", 6,
                   [](Random& random) { return preset_case(random); }));
}

}  // namespace pixlane::detail
