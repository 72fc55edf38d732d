#include "forms.h"

#include <array>
#include <tuple>
#include <vector>

#include "axes.h"
#include "interpreter.h"
#include "ops/registry.h"
#include "pipeline/decode.h"
#include "pipeline/task.h"
#include "pixlane/pipeline.h"

namespace pixlane::python {
namespace {

/// Those that files can be read as, in `mode`, but for their sizes.
std::vector<Shape> kinds_of_file(Mode mode) {
  if (mode != Mode::kNative) return {{.channels = 3}};
  std::vector<Shape> kinds;
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
    kinds.push_back({.dtype = dtype, .layout = Layout::kHw});
    kinds.push_back({.channels = 3, .dtype = dtype});
  }
  return kinds;
}

/// The type and shape of the result for files of every kind, of several sizes, with different
/// draws. Nothing is decoded. Files that the steps refuse are left out, unless they refuse all.
nb::list possible_results(const Pipeline& pipeline) {
  constexpr std::array<std::pair<int64_t, int64_t>, 6> kSizes{
      {{48, 64}, {70, 50}, {1200, 1600}, {1700, 1100}, {40'000, 60'000}, {70'000, 50'000}}};
  const Mode mode = detail::decode_step(pipeline.steps()).mode;
  nb::list results;
  std::exception_ptr refusal;
  uint64_t index = 0;
  for (Shape file : kinds_of_file(mode)) {
    for (const auto& size : kSizes) {
      std::tie(file.height, file.width) = size;
      try {
        detail::Chain chain(file, {.index = index++});
        detail::lower_mode(mode, chain);
        for (const Step& step : pipeline.steps()) detail::lower(step, chain);
        const Axes axes = Axes::of(Image(nullptr, chain.shape()));
        results.append(nb::make_tuple(to_str(detail::word(axes.dtype)), axes.shape()));
      } catch (const Error&) {
        if (!refusal) refusal = std::current_exception();
      }
    }
  }
  if (results.empty()) std::rethrow_exception(refusal);
  return results;
}

}  // namespace

void bind_forms(nb::module_& module) { module.def("possible_results", possible_results); }

}  // namespace pixlane::python
