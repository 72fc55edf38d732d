#include "loader.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "batches.h"
#include "core/fail.h"
#include "interpreter.h"
#include "pipeline/loader/epochs.h"
#include "pipeline/loader/indexed_files.h"
#include "samples.h"
#include "targets.h"

namespace pixlane::python {
namespace {

using namespace detail;
using namespace nb::literals;

template <class T>
using Numbers = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::vector<T> numbers_in(nb::handle array) {
  if (array.is_none()) return {};
  const auto numbers = nb::cast<Numbers<T>>(array);
  return {numbers.data(), numbers.data() + numbers.size()};
}

nb::bytes to_bytes(std::span<const uint64_t> numbers) {
  return nb::bytes(static_cast<const void*>(numbers.data()), numbers.size_bytes());
}

/// Makes an object that holds Python's, and that any thread may let go of.
template <class T>
std::shared_ptr<T> shared_with_gil(const auto&... arguments) {
  return {new T(arguments...), [](T* held) {
            if (nb::is_alive()) with_gil([&] { delete held; });
          }};
}

/// What `Feed.fetch` in pixlane/_data/feed.py returns.
class PythonRecords final : public Records {
 public:
  explicit PythonRecords(const nb::object& fetched)
      : annex(fetched[5]), targets_(nb::cast<nb::list>(fetched[4])) {
    indices = numbers_in<uint64_t>(fetched[0]);
    labels = numbers_in<int64_t>(fetched[3]);
    targets.assign(targets_.get().begin(), targets_.get().end());
    const nb::object keys = fetched[1];
    const nb::object images = fetched[2];
    const nb::set ordered;
    names.reserve(indices.size());
    images_.reserve(indices.size());
    sources_.reserve(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) {
      const std::filesystem::path name =
          keys.is_none() ? std::filesystem::path(fmt::format("sample {}", indices[i]))
                         : to_path(keys[i]);
      names.emplace_back(name);
      const nb::object image = images[i];
      try {
        sources_.push_back(
            nb::isinstance<StoredFile>(image)
                ? nb::cast<StoredFile>(image)
                : sample_source(
                      images_.emplace_back(Borrowed::source(image, kImage, ordered)).get()));
      } catch (const Error&) {
        rethrow_from(name.native());
      }
    }
  }

  SampleSource read(size_t i) override { return sources_[i]; }

  nb::object annex;  ///< It goes back to the package with the batch.

 private:
  BorrowedTargets targets_;
  std::vector<Borrowed> images_;
  std::vector<SampleSource> sources_;
};

class PythonDataset final : public Dataset {
 public:
  /// `call` takes the name of a method of the feed, and its arguments.
  explicit PythonDataset(nb::object call) : call_(std::move(call)) {
    const nb::object facts = call_("facts");
    facts_ = {nb::cast<std::optional<int64_t>>(facts[0]), nb::cast<uint64_t>(facts[1]),
              nb::cast<bool>(facts[2]), nb::cast<bool>(facts[3]),
              to_names(nb::cast<nb::list>(facts[4]))};
  }

  int64_t count_up_to(uint64_t seed, uint64_t epoch, int64_t limit) override {
    int64_t count = 0;
    with_gil([&] { count = nb::cast<int64_t>(call_("count_up_to", seed, epoch, limit)); });
    return count;
  }

  std::shared_ptr<Records> fetch(const Request& request) override {
    std::shared_ptr<Records> records;
    with_gil([&] {
      records = shared_with_gil<PythonRecords>(
          call_("fetch", request.seed, request.epoch, to_bytes(request.places),
                to_bytes(request.upcoming), request.first, request.end));
    });
    return records;
  }

  std::vector<int64_t> labels() override {
    std::vector<int64_t> all;
    with_gil([&] { all = numbers_in<int64_t>(call_("all_labels")); });
    return all;
  }

 private:
  nb::object call_;
};

struct BoundLoader {
  Epochs epochs;
  Pipeline pipeline;
};

void load_files(BoundLoader* self, const nb::list& objects, const std::optional<nb::list>& labels,
                const Pipeline& pipeline, const LoaderOptions& options) {
  std::vector<std::filesystem::path> paths;
  for (const nb::handle object : objects) paths.push_back(to_path(object));
  const std::vector<std::string> texts = to_names(labels.value_or(nb::list()));
  without_gil([&] {
    detail::checked(options, pipeline);
    const auto files = labels ? std::make_shared<IndexedFiles>(paths, texts, options)
                              : std::make_shared<IndexedFiles>(paths, options);
    new (self) BoundLoader{{files, pipeline, options}, pipeline};
  });
}

void load_feed(BoundLoader* self, const nb::object& call, const Pipeline& pipeline,
               const LoaderOptions& options) {
  new (self) BoundLoader{
      {shared_with_gil<PythonDataset>(call), pipeline, detail::checked(options, pipeline)},
      pipeline};
}

nb::list keys_of(const Records& files) {
  nb::list keys;
  for (const Source& name : files.names) {
    keys.append(to_str(std::get<std::filesystem::path>(name).native()));
  }
  return keys;
}

/// Returns the batch, the bytes of its records' indices, and their annex or else their keys.
nb::object next_batch(BoundLoader& self) {
  std::optional<MadeBatch> made;
  without_gil([&] { made = self.epochs.next(); });
  if (!made) return nb::none();
  const auto* fed = dynamic_cast<const PythonRecords*>(made->records.get());
  return nb::make_tuple(to_tuple(made->batch, self.pipeline), to_bytes(made->records->indices),
                        fed != nullptr ? fed->annex : nb::object(keys_of(*made->records)));
}

void make_options(LoaderOptions* self, const nb::kwargs& given) {
  const auto number = [&](const char* name) { return nb::cast<int64_t>(given[name]); };
  const auto flag = [&](const char* name) { return nb::cast<bool>(given[name]); };
  new (self) LoaderOptions{.batch_size = number("batch_size"),
                           .shuffle = flag("shuffle"),
                           .drop_last = flag("drop_last"),
                           .rank = number("rank"),
                           .world_size = number("world_size"),
                           .pad_shards = flag("pad_shards"),
                           .on_error = static_cast<OnError>(number("on_error")),
                           .cache_bytes = number("cache_bytes"),
                           .prefetch = number("prefetch"),
                           .classes = to_names(nb::cast<nb::list>(given["classes"])),
                           .seed = nb::cast<std::optional<uint64_t>>(given["seed"]),
                           .device_cache_bytes = number("device_cache_bytes"),
                           .weights = numbers_in<double>(given["weights"]),
                           .balances_classes = flag("balances_classes")};
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<LoaderOptions>(module, "LoaderOptions").def("__init__", make_options);
  nb::class_<BoundLoader>(module, "Loader")
      .def("__init__", load_files, "paths"_a, "labels"_a.none(), "pipeline"_a, "options"_a)
      .def("__init__", load_feed, "call"_a, "pipeline"_a, "options"_a)
      .def("size", [](const BoundLoader& self) { return self.epochs.size(); })
      .def("classes",
           [](const BoundLoader& self) { return to_strs(self.epochs.dataset().facts().classes); })
      .def("next", next_batch)
      .def("times",
           [](const BoundLoader& self) {
             const auto [fetching, decoding, steps] = self.epochs.times();
             return nb::make_tuple(fetching, decoding, steps);
           })
      .def("epoch", [](const BoundLoader& self) { return self.epochs.epoch(); })
      .def("set_epoch", [](BoundLoader& self,
                           uint64_t epoch) { without_gil([&] { self.epochs.set_epoch(epoch); }); })
      .def("join",
           [](BoundLoader& self, int64_t rank, int64_t world_size, uint64_t seed) {
             without_gil([&] { self.epochs.join(rank, world_size, seed); });
           })
      .def("state", [](const BoundLoader& self) { return format_state(self.epochs.state()); })
      .def("load_state", [](BoundLoader& self, std::string_view state) {
        without_gil([&] { self.epochs.load_state(state); });
      });
  module.def("batch_is_abandoned", Prefetcher::is_abandoned);
  module.def("permutation", [](uint64_t count, uint64_t seed, uint64_t epoch) {
    std::vector<uint64_t> order(count);
    without_gil([&] {
      for (uint64_t i = 0; i < count; ++i) order[i] = permuted(i, count, seed, epoch);
    });
    return order;
  });
}

}  // namespace pixlane::python
