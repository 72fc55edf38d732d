#include "files.h"

#include <nanobind/stl/string.h>

#include "arrays.h"
#include "interpreter.h"
#include "pipeline/image_writer.h"
#include "steps.h"

namespace pixlane::python {
namespace {

nb::tuple read_info(nb::handle source) {
  const Borrowed input = Borrowed::source(source);
  FileInfo found;
  without_gil([&] { found = info(input.get()); });
  return nb::make_tuple(found.format, found.height, found.width, found.channels, found.depth,
                        found.colour, found.orientation, found.alpha, found.pages);
}

/// Keeps the source's bytes for as long as the reader needs them.
class BorrowingPageReader {
 public:
  BorrowingPageReader(const nb::tuple& values, nb::handle source)
      : source_(Borrowed::source(source)) {
    const Step step = to_step("decode", values);
    without_gil([&] { reader_ = read_pages(source_.get(), *step.get_if<Decode>()); });
  }

  nb::object next() {
    std::optional<Image> page;
    without_gil([&] { page = reader_.next(); });
    return page ? to_array(*page) : nb::none();
  }

 private:
  Borrowed source_;
  PageReader reader_{nullptr};
};

void write_one(nb::handle path, nb::handle image, const nb::dict& given) {
  const std::filesystem::path name = to_path(path);
  const Borrowed input = Borrowed::image(image);
  const WriteOptions options = to_write_options(given);
  without_gil([&] { write(name, input.view(), options); });
}

void write_many(nb::handle path, int64_t count, nb::handle images, const nb::dict& given) {
  const std::filesystem::path name = to_path(path);
  const WriteOptions options = to_write_options(given);
  std::optional<Borrowed> page;
  const auto next = [&]() -> std::optional<ImageView> {
    const nb::gil_scoped_acquire gil;
    page.reset();
    const nb::object image = nb::steal(PyIter_Next(images.ptr()));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (!image.is_valid()) return std::nullopt;
    return page.emplace(Borrowed::image(image)).view();
  };
  without_gil([&] { detail::write_pages(name, count, next, options); });
}

}  // namespace

void bind_files(nb::module_& module) {
  using namespace nb::literals;
  module.def("info", read_info, "source"_a.none());
  module.def("write", write_one, "path"_a.none(), "image"_a.none(), "options"_a);
  module.def("write_pages", write_many, "path"_a.none(), "count"_a, "images"_a, "options"_a);
  nb::class_<BorrowingPageReader>(module, "PageReader")
      .def(nb::init<const nb::tuple&, nb::handle>(), "values"_a, "source"_a.none())
      .def("next", &BorrowingPageReader::next);
}

}  // namespace pixlane::python
