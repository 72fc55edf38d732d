#include "cli/steps.h"

#include <algorithm>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/text.h"
#include "datasets/shard.h"
#include "pipeline/presets.h"
#include "pipeline/reading.h"

namespace pixlane::cli {

using namespace detail;

namespace fs = std::filesystem;

std::vector<Step> recipe_steps(const std::string& recipe) {
  std::error_code ignored;
  const bool is_preset = std::ranges::count(preset_names(), recipe) > 0;
  if (!is_preset && fs::is_directory(recipe, ignored)) {
    fail("{} is a folder; a recipe or a preset comes first", quote(recipe));
  }
  if (is_preset || (!fs::exists(recipe, ignored) && !fs::path(recipe).has_extension())) {
    return preset_steps(recipe);
  }
  if (has_image_extension(recipe)) {
    fail("{} is an image; a recipe or a preset comes first", quote(recipe));
  }
  return Pipeline::load(recipe).steps();
}

bool always_reads_native(const Step& step) {
  return is_measure(step) || (step.get_if<Lbp>() != nullptr) ||
         (step.get_if<Halftone>() != nullptr);
}

Decode operator_decode(const Request& request) {
  const bool collection = std::ranges::any_of(request.inputs, [](const std::string& input) {
    std::error_code ignored;
    return input.starts_with('@') || is_shard(input) || fs::is_directory(input, ignored) ||
           (!fs::exists(input, ignored) && !expand_range(input).empty());
  });
  const bool must_agree = collection && request.kind == OutputKind::kArray &&
                          !always_reads_native(request.steps.back());
  return {.mode = must_agree ? Mode::kRgb : Mode::kNative};
}

void settle_reading(Request& request, const Step& options,
                    std::span<const Parameter* const> given) {
  std::vector<Step>& steps = request.steps;
  const bool has_decode = !steps.empty() && (steps.front().get_if<Decode>() != nullptr);
  if (!has_decode) {
    const Mode mode = ends_in_measure(steps) ? Mode::kNative : decode_step(steps).mode;
    steps.insert(steps.begin(), Decode{.mode = mode});
  }
  for (const Parameter* parameter : given) parameter->set(steps.front(), parameter->get(options));
  request.tiff_steps = steps;
  if (!has_decode && std::ranges::count(given, "mode", &Parameter::name) == 0) {
    (*request.tiff_steps.front().get_if<Decode>()).mode = Mode::kNative;
    // With no step at all, inks would be left as they are stored, and pass for RGBA.
    if (steps.size() == 1) request.tiff_steps.emplace_back(Pad{});
  }
}

}  // namespace pixlane::cli
