// Images to and from Python, without copying.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <optional>
#include <string_view>

#include "pixlane/files.h"

namespace pixlane::python {

namespace nb = nanobind;

void import_numpy();

/// Someone else's array, kept alive for as long as this is. Make and destroy it with the GIL held.
class Borrowed {
 public:
  /// A NumPy array, a DLPack tensor or a PIL image. `name` is for messages.
  static Borrowed image(nb::handle object, std::string_view name = "the image");
  /// A path, encoded bytes, an open file or an image.
  static Borrowed source(nb::handle object);
  /// A writable array. `batched` says that it has a leading axis, of `count()` results.
  static Borrowed out(nb::handle object, Layout layout, bool holds_bfloat16, bool batched = false);

  [[nodiscard]] const Source& get() const { return source_; }
  [[nodiscard]] ImageView view() const { return std::get<ImageView>(source_); }
  [[nodiscard]] MutableImageView mutable_view() const;
  [[nodiscard]] int64_t count() const { return count_; }

 private:
  struct Axes;
  Axes hold(nb::handle object, std::string_view name, bool writable);
  void set_view(const Axes& axes, size_t first_axis, Layout layout, std::string_view name);

  nb::object owner_;
  nb::ndarray<nb::ro> tensor_;
  Source source_{ImageView()};
  int64_t count_ = 1;
};

/// A NumPy array that shares `image`, or if `count` is given that many images from its start.
nb::object to_array(const Image& image, std::optional<int64_t> count = std::nullopt);

/// A DLPack tensor of bfloat16 that shares a NumPy array of its bits.
nb::object bfloat16_tensor(const nb::ndarray<uint16_t, nb::device::cpu>& bits);

}  // namespace pixlane::python
