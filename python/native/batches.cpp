#include "batches.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "interpreter.h"
#include "pipeline/program.h"
#include "targets.h"

namespace pixlane::python {
namespace {

/// Returns the stack, or a list if there is no common shape.
nb::object arrays_of(std::span<const Image> images, const std::optional<Shape>& stacked,
                     detail::Device* device) {
  // An array with no values has no image, but must still be on the device.
  const auto array_of = [&](const Image& image, const Axes& axes) {
    const Image storage = image.empty() ? detail::new_image({1, 1}, device) : image;
    return to_array(storage, axes.stored_in(storage));
  };
  if (stacked) {
    return array_of(images.empty() ? Image() : images.front(),
                    Axes::of(Image(nullptr, *stacked), std::ssize(images)));
  }
  nb::list arrays;
  for (const Image& image : images) arrays.append(array_of(image, Axes::of(image)));
  return arrays;
}

/// Returns one view's images, its transforms, its masks, and the rest of its targets.
nb::tuple view_of(const Batch& batch, const nb::object& images, detail::Device* device) {
  std::vector<Image> masks;
  nb::list targets;
  for (const MovedTargets& moved : batch.targets) {
    masks.push_back(moved.masks);
    targets.append(to_tuple(moved));
  }
  return nb::make_tuple(images, to_bytearray(batch.transforms),
                        arrays_of(masks, batch.stacked_masks, device), targets);
}

}  // namespace

nb::dict to_dict(std::span<const Tensor> tensors) {
  nb::dict arrays;
  for (const Tensor& tensor : tensors) {
    Axes axes{.count = tensor.shape.size(), .dtype = tensor.dtype};
    std::ranges::copy(tensor.shape, axes.lengths.begin());
    arrays[to_str(tensor.name)] = to_array(tensor.storage, axes.stored_in(tensor.storage));
  }
  return arrays;
}

nb::tuple to_tuple(const Batch& batch, const Pipeline& pipeline, bool in_out,
                   const std::map<size_t, nb::object>& own_errors) {
  nb::list errors;
  for (const auto& [position, error] : batch.errors) {
    errors.append(nb::make_tuple(
        position, own_errors.contains(position) ? own_errors.at(position) : to_exception(error)));
  }
  detail::Device* const device = detail::Program::of(pipeline).device();
  nb::list views;
  for (const Batch& view : batch.views) {
    views.append(view_of(view, arrays_of(view.images, view.stacked, device), device));
  }
  const auto images = [&]() -> nb::object {
    if (detail::Program::of(pipeline).has_outputs()) return to_dict(batch.outputs);
    return in_out ? nb::none() : arrays_of(batch.images, batch.stacked, device);
  };
  nb::object labels = nb::cast(batch.labels);
  if (batch.soft_labels.shape().width > 0) labels = to_array(batch.soft_labels);
  nb::list sizes;
  for (const Size& size : batch.sizes) sizes.append(nb::make_tuple(size.height, size.width));
  return nb::make_tuple(batch.views.empty() ? nb::object(view_of(batch, images(), device)) : views,
                        batch.positions, batch.ok, errors, labels, sizes);
}

}  // namespace pixlane::python
