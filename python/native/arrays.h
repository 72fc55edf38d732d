// Images to and from Python, without copying.
#pragma once

#include <optional>
#include <string_view>

#include "axes.h"
#include "device/memory.h"
#include "pixlane/files.h"
#include "pixlane/step.h"

namespace pixlane::python {

void import_numpy();

/// Someone else's array, kept alive for as long as this is. Make and destroy it with the GIL held.
class Borrowed {
 public:
  /// A NumPy array, a DLPack tensor or a PIL image.
  static Borrowed image(nb::handle object, const Purpose& purpose = kImage);
  /// A path, encoded bytes, one mask, or several along the first axis.
  static Borrowed masks(nb::handle object);
  /// The same, with up to 5 axes that may mean anything. It has no view.
  static Borrowed array(nb::handle object);
  /// The same, with up to 3 axes: a scalar, a vector or an image.
  static Borrowed operand(nb::handle object, const Purpose& purpose);
  /// A path, encoded bytes, an open file or an image. `ordered` is as for `import_tensor`.
  static Borrowed source(nb::handle object, const Purpose& purpose = kImage,
                         nb::handle ordered = nb::none());
  /// A writable array. `batched` says that it has a leading axis, of `count()` results. With
  /// no `layout` it is for a measure, which may have fewer axes than an image.
  static Borrowed out(nb::handle object, std::optional<Layout> layout, bool holds_bfloat16,
                      bool batched = false);
  /// The same, with the axes and the type that the result of `steps` has.
  static Borrowed out_of(nb::handle object, std::span<const Step> steps, bool batched = false);

  [[nodiscard]] const Source& get() const { return source_; }
  [[nodiscard]] ImageView view() const { return view_; }
  [[nodiscard]] const MutableImageView& mutable_view() const { return view_; }
  [[nodiscard]] const Axes& axes() const { return axes_; }

 private:
  void hold(nb::handle object, const Purpose& purpose, nb::handle ordered = nb::none());
  bool hold_tensor(const Purpose& purpose, nb::handle ordered);
  void set_view(size_t first_axis, Layout layout, std::string_view name);
  /// Makes the array the source, as (height, width) or (height, width, channels).
  void set_image();

  nb::object owner_;
  nb::ndarray<nb::ro> tensor_;
  detail::Memory memory_;
  Axes axes_;
  std::optional<bool> alpha_;  // What a PIL image's mode says.
  MutableImageView view_;
  Source source_{ImageView()};
};

bool is_numpy_array(nb::handle object);
/// Returns the view of a NumPy array that is plainly an image. `Borrowed::image` gives the same.
std::optional<ImageView> plain_view_of(nb::handle object);

/// A NumPy array or a `DeviceArray` with these axes, which lie in the memory of `owner`.
nb::object to_array(const Image& owner, const Axes& axes);
inline nb::object to_array(const Image& image) { return to_array(image, Axes::of(image)); }

/// The values of an array of Arrow's whose items are lists of bytes, without a copy.
nb::ndarray<nb::numpy, const uint8_t> arrow_bytes(const nb::capsule& capsule);

/// A DLPack tensor of bfloat16 that shares a NumPy array of its bits.
nb::object bfloat16_tensor(const nb::ndarray<uint16_t, nb::device::cpu>& bits);

}  // namespace pixlane::python
