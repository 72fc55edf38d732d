#include "schedule/array_work.h"

#include "core/fail.h"
#include "pixlane/files.h"
#include "pixlane/pipeline.h"
#include "stages/copy/copy.h"

namespace pixlane::sim {

using namespace detail;

namespace {

class ArrayPass final : public Pass {
 public:
  ArrayPass(const std::string& name, const Shape& input, const Shape& output, const Mapping& with)
      : Pass(name, input, output) {
    mapping = &with;
    grain = {with.block()[0] / with.program.shrink(), with.block()[1] / with.program.shrink()};
  }

  [[nodiscard]] Tile tile(const Rect& result) const override {
    const int64_t shrink = mapping->program.shrink();
    const int64_t halo = mapping->program.halo;
    return {{result.top * shrink, result.left * shrink, result.height * shrink + 2 * halo,
             result.width * shrink + 2 * halo},
            result,
            0,
            mapping->cycles_for(result.height, result.width)};
  }
};

Image read_input(const ArrayProgram& program, std::span<const std::filesystem::path> files) {
  const size_t wanted = program.input == "pair" ? 2 : 1;
  if (files.size() != wanted) {
    fail("the program takes {}", wanted == 2 ? "two pictures" : "one picture");
  }
  Image first = read(files[0], {.mode = program.input == "rgb" ? Mode::kRgb : Mode::kGray});
  if (wanted == 1) return first;
  const Image second = read(files[1], {.mode = Mode::kGray});
  if (first.shape() != second.shape()) {
    fail("the pictures are {} and {}; they must have one size", axes_tuple(first.shape()),
         axes_tuple(second.shape()));
  }
  Image pair({first.shape().height, first.shape().width, 2});
  copy_pixels(first, plane_of(pair.mutable_view(), 0));
  copy_pixels(second, plane_of(pair.mutable_view(), 1));
  return pair;
}

}  // namespace

Work array_work(const std::string& name, const Mapping& mapping,
                std::span<const std::filesystem::path> files) {
  const ArrayProgram& program = mapping.program;
  const Image whole = read_input(program, files);
  const int64_t height = whole.shape().height / program.cell * program.cell;
  const int64_t width = whole.shape().width / program.cell * program.cell;
  if (height == 0 || width == 0) fail("the picture is smaller than a cell of {}", program.cell);
  const Image kept = crop(whole, {0, 0, height, width});
  Work work;
  work.input =
      pad(kept, {program.halo, program.halo, program.halo, program.halo, Border::kReflect101});
  if (!program.equals.empty()) {
    try {
      const std::string recipe = fmt::format(R"({{"pixlane": 1, "steps": [{}]}})", program.equals);
      work.expected = Pipeline::from_json(recipe)(kept.view());
    } catch (const Error&) {
      rethrow_about(name + ": its line `equals`");
    }
  }
  const Shape output{height / program.shrink(), width / program.shrink(), 1,
                     program.is_wide ? DType::kInt32 : DType::kUint8, Layout::kHw};
  work.passes.push_back(
      std::make_unique<ArrayPass>(name, interleaved(work.input.shape()), output, mapping));
  return work;
}

}  // namespace pixlane::sim
