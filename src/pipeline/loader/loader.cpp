#include "pixlane/loader.h"

#include "pipeline/loader/epochs.h"
#include "pipeline/loader/indexed_files.h"

namespace pixlane {

using namespace detail;

namespace fs = std::filesystem;

class Loader::Impl {
 public:
  /// `source` is what `IndexedFiles` takes before the options.
  Impl(const Pipeline& pipeline, const LoaderOptions& options, const auto&... source)
      : files(std::make_shared<IndexedFiles>(source..., checked(options, pipeline))),
        epochs(files, pipeline, options),
        field_names(options.fields) {}

  std::shared_ptr<IndexedFiles> files;
  Epochs epochs;
  std::vector<std::string> field_names;
};

Loader::Loader(const std::vector<fs::path>& sources, const Pipeline& pipeline,
               const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, sources)) {}

Loader::Loader(const std::vector<fs::path>& files, std::span<const int64_t> labels,
               const Pipeline& pipeline, const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, files, labels)) {}

Loader::Loader(const std::vector<fs::path>& files, std::span<const std::string> labels,
               const Pipeline& pipeline, const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, files, labels)) {}

Loader::~Loader() = default;
Loader::Loader(Loader&& other) noexcept = default;
Loader& Loader::operator=(Loader&& other) noexcept = default;

int64_t Loader::size() const { return impl_->epochs.size().value_or(0); }

const std::vector<std::string>& Loader::classes() const { return impl_->files->facts().classes; }

std::string Loader::key(size_t position) const { return impl_->files->key(position); }

std::optional<LoadedBatch> Loader::next() {
  std::optional<MadeBatch> made = impl_->epochs.next();
  if (!made) return std::nullopt;
  const Records& records = *made->records;
  LoadedBatch batch{std::move(made->batch), {}};
  for (size_t field = 0; field < impl_->field_names.size(); ++field) {
    std::vector<std::string> values;
    values.reserve(batch.positions.size());
    for (const size_t slot : batch.positions) values.push_back(records.fields[slot][field]);
    batch.fields[impl_->field_names[field]] = std::move(values);
  }
  for (size_t& position : batch.positions) position = records.indices[position];
  for (Batch::Failure& failure : batch.errors) failure.position = records.indices[failure.position];
  return batch;
}

LoaderTimes Loader::times() const { return impl_->epochs.times(); }

uint64_t Loader::epoch() const { return impl_->epochs.epoch(); }

void Loader::set_epoch(uint64_t epoch) { impl_->epochs.set_epoch(epoch); }

std::string Loader::state() const { return format_state(impl_->epochs.state()); }

void Loader::load_state(std::string_view state) { impl_->epochs.load_state(state); }

}  // namespace pixlane
