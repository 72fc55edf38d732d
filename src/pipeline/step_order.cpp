#include "pipeline/step_order.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/nesting.h"
#include "ops/registry.h"
#include "pixlane/operators.h"

namespace pixlane::detail {
namespace {

bool gives_an_image(const ToTensor& tensor) {
  return tensor.layout == Layout::kHwc && is_image_type(tensor.dtype);
}

/// For the steps that one result goes through.
void check_line(std::span<const Step> steps) {
  for (size_t i = 1; i < steps.size(); ++i) {
    const std::string_view name = operator_of(steps[i]).name;
    if (steps[i].get_if<Decode>() != nullptr) {
      fail("decode must be the first step, but it is step {}", i + 1);
    }
    if (ends_in_measure(steps.first(i))) {
      fail("{} must be the last step, since its result is not an image, but {} follows it",
           operator_of(steps[i - 1]).name, name);
    }
    if (takes_tensors(steps[i])) continue;
    if (const ToTensor* tensor = tensor_step(steps.first(i));
        tensor != nullptr && !gives_an_image(*tensor)) {
      fail(
          "to_tensor must be the last step, but {} follows it; only erasing may, unless its layout "
          "is 'hwc' and its dtype 'float32'",
          name);
    }
    if (has_planar_function(steps.first(i))) {
      fail("a lambda of layout 'chw' must be the last step, but {} follows it", name);
    }
  }
}

/// For the steps that cut an image up, and the one that joins the parts.
void check_outputs(std::span<const Step> steps) {
  const auto* outputs = steps.empty() ? nullptr : steps.back().get_if<Outputs>();
  const auto* patches = find_step<Patches>(steps);
  const auto* tiles = find_step<Tiles>(steps);
  if (outputs != find_step<Outputs>(steps)) fail("outputs must be the last step");
  if (outputs == nullptr) {
    if (patches != nullptr || tiles != nullptr) {
      fail("tiles and patches need outputs as the last step");
    }
    return;
  }
  const auto cuts_up = [](const Step& step) {
    return (operator_of(step).traits & kMakesViews) != 0;
  };
  if (find_step<Views>(steps) != nullptr || std::ranges::count_if(steps, cuts_up) > 2) {
    fail("a pipeline with outputs may have one step of tiles or patches, and no views");
  }
  if ((traits_of(steps) & (kOnBatch | kCallsBack)) != 0) {
    fail("a pipeline with outputs can have no lambda, and no step on a batch");
  }
  if (patches == nullptr) {
    if (outputs->pad_patches || !outputs->positions.empty() || !outputs->merge.empty()) {
      fail("outputs: pad_patches, positions and merge need a step of patches");
    }
    return;
  }
  if (outputs->pad_size || !outputs->size.empty()) {
    fail("outputs: patches have no size or pad_size");
  }
  for (auto step = std::ranges::find_if(steps, cuts_up) + 1; step + 1 != steps.end(); ++step) {
    if (step->get_if<ToTensor>() != nullptr) continue;
    fail("only to_tensor may follow patches, but {} does", operator_of(*step).name);
  }
}

size_t first_batch_step(std::span<const Step> steps) {
  const auto first = std::ranges::find_if(
      steps, [](const Step& step) { return (traits_of({&step, 1}) & kOnBatch) != 0; });
  any_step({first, steps.end()}, [](const Step& step) {
    const Operator& op = operator_of(step);
    if ((op.traits & (kOnBatch | kHoldsSteps)) != 0) return false;
    fail("{} works on one sample, so it must come before the steps on a batch", op.name);
  });
  return first - steps.begin();
}

}  // namespace

std::vector<Step> steps_of_view(std::span<const Step> steps, size_t view) {
  std::vector<Step> line;
  for (const Step& step : steps) {
    const auto* views = step.get_if<Views>();
    const auto own = views != nullptr ? std::span(views->views[view]) : std::span(&step, 1);
    line.insert(line.end(), own.begin(), own.end());
  }
  return line;
}

size_t check_order(std::span<const Step> steps) {
  check_outputs(steps);
  const auto is_views = [](const Step& step) { return step.get_if<Views>() != nullptr; };
  const auto fork = std::ranges::find_if(steps, is_views);
  if (fork == steps.end()) {
    check_line(steps);
    return first_batch_step(steps);
  }
  if (std::ranges::count_if(steps, is_views) > 1) fail("a pipeline may have only one views step");
  if ((traits_of(steps) & kOnBatch) != 0) fail("steps on a batch cannot follow views");
  check_line({steps.begin(), fork + 1});
  for (size_t view = 0; view < held_steps(*fork).size(); ++view) {
    check_line(steps_of_view(steps, view));
  }
  return steps.size();
}

int64_t mixed_classes(std::span<const Step> steps) {
  int64_t agreed = 0;
  any_step(steps, [&](const Step& step) {
    int64_t own = agreed;
    if (const auto* op = step.get_if<MixUp>()) own = op->num_classes;
    if (const auto* op = step.get_if<CutMix>()) own = op->num_classes;
    if (agreed != 0 && own != agreed) {
      fail("num_classes is {} in one step, and {} in another", agreed, own);
    }
    agreed = own;
    return false;
  });
  return agreed;
}

}  // namespace pixlane::detail
