#include "ops/effect.h"

#include <algorithm>

#include "ops/field_types.h"
#include "ops/inference.h"
#include "pixlane/operators.h"

namespace pixlane::detail {
namespace {

/// Returns null if the step has no such parameter.
Value parameter_value(const Step& step, std::string_view name) {
  const std::vector<Parameter>& parameters = operator_of(step).parameters;
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found != parameters.end() ? found->get(step) : Value();
}

Effect::Kind kind_of_one(const Step& step) {
  const unsigned traits = operator_of(step).traits;
  if ((traits & (kIsPolicy | kMakesViews | kOnBatch)) != 0) return Effect::Kind::kChanges;
  if ((traits & kHoldsSteps) != 0) return kind_of_effect(held_steps(step).front());
  if (const auto filter = FieldType<Filter>::read(parameter_value(step, "filter"))) {
    return filter == Filter::kNearest ? Effect::Kind::kMoves : Effect::Kind::kBlends;
  }
  if ((traits & kPicksValues) != 0) return Effect::Kind::kPicks;
  if ((traits & kKeepsValues) != 0 || !parameter_value(step, "fill").is_null() ||
      step.get_if<Decode>() != nullptr) {
    return Effect::Kind::kMoves;
  }
  return (traits & kAverages) != 0 ? Effect::Kind::kBlends : Effect::Kind::kChanges;
}

std::vector<double> fill_of(const Step& step, const Shape& image) {
  if ((operator_of(step).traits & kForTargets) != 0) return {};
  if (const auto held = held_steps(step); !held.empty()) {
    std::vector<double> fills;
    for (const Step& each : held.front()) {
      // What size it meets is not known, so a centre crop is taken to pad.
      std::ranges::copy(fill_of(each, {}), std::back_inserter(fills));
    }
    return fills;
  }
  if (const auto* crop = step.get_if<CenterCrop>()) {
    const bool fits = crop->size.height <= image.height && crop->size.width <= image.width;
    return fits ? std::vector<double>() : std::vector<double>{0};
  }
  const auto border = FieldType<Border>::read(parameter_value(step, "border"));
  if (border && border != Border::kConstant) return {};
  const auto fill = FieldType<PerChannel>::read(parameter_value(step, "fill"));
  return fill ? fill->values : std::vector<double>();
}

}  // namespace

Effect::Kind kind_of_effect(std::span<const Step> steps) {
  Effect::Kind kind = Effect::Kind::kMoves;
  for (const Step& step : steps) kind = std::max(kind, kind_of_one(step));
  return kind;
}

Effect effect_of(std::span<const Step> steps, Shape image) {
  Effect all;
  for (const Step& step : steps) {
    all.kind = std::max(all.kind, kind_of_one(step));
    if (all.kind == Effect::Kind::kChanges) break;
    const std::vector<double> fill = fill_of(step, image);
    all.fills.insert(all.fills.end(), fill.begin(), fill.end());
    // The channels are left open, since the caller may be deciding on them.
    image.channels = held_steps(step).empty() ? std::max(static_cast<int>(fill.size()), 1) : 1;
    if (!held_steps(step).empty()) image.height = image.width = kUnknownSide;
    image.layout = Layout::kHwc;
    if (&step != &steps.back()) image = infer_shape({&step, 1}, image);
  }
  return all;
}

}  // namespace pixlane::detail
