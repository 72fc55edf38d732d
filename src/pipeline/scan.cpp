// The measures' functions that are more than one step. A scan of a vector takes a second array, so
// it is no stage.
#include "stages/measure/scan.h"
#include "core/fail.h"
#include "device/registry.h"
#include "pipeline/call.h"
#include "pipeline/dispatcher.h"
#include "pixlane/operators.h"

namespace pixlane {

using namespace detail;

namespace {

bool is_image(const ImageView& values) {
  return values.shape.layout <= Layout::kHw && is_image_type(values.shape.dtype);
}

/// Returns the result's shape.
Shape check_operands(const ImageView& values, const ImageView* heads) {
  const auto is_vector = [](const Shape& shape) {
    return shape.layout == Layout::kVector && shape.height == 1 && shape.channels == 1 &&
           shape.width >= 0;
  };
  const Shape& shape = values.shape;
  if (!is_vector(shape) || (shape.dtype != DType::kInt32 && shape.dtype != DType::kInt64 &&
                            shape.dtype != DType::kFloat32)) {
    fail("scan: values is {}; it must have one axis, and be int32, int64 or float32",
         describe(shape));
  }
  if (heads != nullptr && (!is_vector(heads->shape) || heads->shape.width != shape.width ||
                           heads->shape.dtype != DType::kUint8)) {
    fail("scan: heads is {}; it must be {} bool or uint8", describe(heads->shape),
         axes_tuple(shape));
  }
  if (shape.bytes() > 0 &&
      (values.data == nullptr || (heads != nullptr && heads->data == nullptr))) {
    fail("scan: the data pointer of values or heads is null");
  }
  return shape;
}

void scan_vector(const ImageView& values, const ImageView* heads, const Scan& op,
                 const MutableImageView& out, std::string_view name) {
  const Shape shape = check_operands(values, heads);
  Device* const device = name.empty() ? device_of(values) : find_device(name);
  if (shape.width == 0 && out.shape == shape) return;
  check_output(out, shape);
  if (overlap(values, out) || (heads != nullptr && overlap(*heads, out))) {
    fail("out overlaps the input; give it memory of its own");
  }

  const auto views_of = [&](Kernels::Inputs inputs, const MutableImageView& sums) {
    return ScanViews{inputs[0], heads != nullptr ? std::optional(inputs[1]) : std::nullopt, sums,
                     op.exclusive};
  };
  const std::array inputs{values, heads != nullptr ? *heads : values};
  Dispatcher(device, 0).run(
      {[&](Kernels::Inputs in, const MutableImageView& to) { scan_reference(views_of(in, to)); },
       [&](Kernels::Inputs in, const MutableImageView& to) { scan_on_cpu(views_of(in, to), 0); },
       [&](Jobs& jobs, Kernels::Inputs in, const MutableImageView& to) {
         add_scan(jobs, views_of(in, to));
       }},
      std::span(inputs).first(heads != nullptr ? 2 : 1), out);
}

Image scan_vector(const ImageView& values, const ImageView* heads, const Scan& op,
                  std::string_view device) {
  const Shape shape = check_operands(values, heads);
  // A result with no values must still be somewhere.
  const auto room = std::make_shared<Image>(
      new_image({1, std::max<int64_t>(shape.bytes(), 1)}, device_of(values)));
  Image sums({room, room->data()}, shape, room->view().memory);
  scan_vector(values, heads, op, sums.mutable_view(), device);
  return sums;
}

}  // namespace

double sharpness_score(const ImageView& image, SharpnessMethod method, std::string_view device) {
  double score = 0;
  sharpness(image, {method}, {&score, {1, 1, 1, DType::kFloat64, Layout::kScalar}}, device);
  return score;
}

Image scan(const ImageView& values, const Scan& op, std::string_view device) {
  return is_image(values) ? run_step(op, values, device) : scan_vector(values, nullptr, op, device);
}

void scan(const ImageView& values, const Scan& op, const MutableImageView& out,
          std::string_view device) {
  is_image(values) ? run_step(op, values, device, out)
                   : scan_vector(values, nullptr, op, out, device);
}

Image scan(const ImageView& values, const ImageView& heads, const Scan& op,
           std::string_view device) {
  return scan_vector(values, &heads, op, device);
}

void scan(const ImageView& values, const ImageView& heads, const Scan& op,
          const MutableImageView& out, std::string_view device) {
  scan_vector(values, &heads, op, out, device);
}

}  // namespace pixlane
