#include "pipeline/loader/indexed_files.h"

#include "core/activity.h"
#include "core/fail.h"
#include "core/hash.h"
#include "datasets/mask_folder.h"

namespace pixlane::detail {
namespace {

std::vector<std::string> names_of(IndexedFiles::Paths paths) {
  return {paths.begin(), paths.end()};
}

bool names_mask_field(const LoaderOptions& options) {
  std::error_code ignored;
  return !options.masks.empty() && !std::filesystem::is_directory(options.masks, ignored);
}

SampleIndexOptions index_options(const LoaderOptions& options) {
  ShardFields wanted{options.image, options.label, options.fields};
  if (names_mask_field(options)) wanted.others.push_back(options.masks);
  return {.labels = Labels::kRequired, .shard_fields = std::move(wanted), .root = options.root};
}

}  // namespace

uint64_t fingerprint(const SampleIndex& samples, const Classes& classes) {
  Hash hash;
  for (int64_t index = 0; index < samples.size(); ++index) {
    const std::string key = samples.key(index);
    hash.add(std::string_view(key).substr(key.rfind('/') + 1));
    hash.add(classes.sorted_number(samples.label(index)).value_or(0));
    if (const auto& coco = samples.coco()) {
      for (const int64_t label : coco->images[index].labels) hash.add(label);
    }
  }
  if (const auto& coco = samples.coco()) {
    for (const std::string& name : coco->classes) hash.add(name).add(0);
  }
  return hash.value();
}

class IndexedFiles::Files final : public Records {
 public:
  explicit Files(const IndexedFiles& owner) : owner_(owner) {}

  SampleSource read(size_t i) override {
    const ActivityScope scope(Activity::kFetching);
    const auto index = static_cast<int64_t>(indices[i]);
    for (size_t field = 0; !fields.empty() && field < fields[i].size(); ++field) {
      fields[i][field] = owner_.samples_.field(index, field);
    }
    if (owner_.has_mask_field_) targets[i].masks = as_bytes(fields[i].back());
    if (!owner_.mask_files_.empty()) {
      targets[i].masks = std::filesystem::path(owner_.mask_files_[index]);
    }
    return owner_.samples_.file(index);
  }

 private:
  const IndexedFiles& owner_;
};

IndexedFiles::IndexedFiles(Paths sources, const LoaderOptions& options)
    : IndexedFiles(SampleIndex(names_of(sources), index_options(options)), sources, options) {}

IndexedFiles::IndexedFiles(Paths files, std::span<const int64_t> labels,
                           const LoaderOptions& options)
    : IndexedFiles(SampleIndex(names_of(files), labels), files, options) {}

IndexedFiles::IndexedFiles(Paths files, std::span<const std::string> labels,
                           const LoaderOptions& options)
    : IndexedFiles(SampleIndex(names_of(files), labels), files, options) {}

IndexedFiles::IndexedFiles(SampleIndex samples, Paths sources, const LoaderOptions& options)
    : samples_(std::move(samples)),
      classes_(samples_.class_names(),
               samples_.size() > 0 ? options.classes : std::vector<std::string>()),
      fields_(index_options(options).shard_fields.others.size()),
      has_mask_field_(names_mask_field(options)) {
  if (samples_.size() == 0) {
    if (sources.size() == 1) throw InvalidArgument(sources.front().native(), "it holds no images");
    fail("the source has no images");
  }
  samples_.check_fields(index_options(options).shard_fields);
  if (has_mask_field_ && !samples_.is_member(0)) {
    throw InvalidArgument(options.masks, "there is no such folder of masks");
  }
  if (!options.masks.empty() && !has_mask_field_) {
    mask_files_ =
        find_masks(options.masks, samples_.size(), [&](int64_t i) { return samples_.key(i); });
  }
  facts_ = {.size = samples_.size(),
            .fingerprint = fingerprint(samples_, classes_),
            .classes = classes_.names()};
  if (const auto& coco = samples_.coco()) facts_.classes = coco->classes;
}

std::string IndexedFiles::key(size_t position) const {
  if (std::cmp_greater_equal(position, samples_.size())) {
    fail("position is {}, but there are {} samples", position, samples_.size());
  }
  return samples_.key(static_cast<int64_t>(position));
}

std::shared_ptr<Records> IndexedFiles::fetch(const Request& request) {
  auto records = std::make_shared<Files>(*this);
  records->indices.assign(request.places.begin(), request.places.end());
  for (const uint64_t index : request.places) {
    records->names.emplace_back(std::filesystem::path(key(index)));
    const auto label = classes_.number(samples_.label(static_cast<int64_t>(index)));
    if (label) records->labels.push_back(*label);
  }
  if (fields_ > 0) records->fields.resize(request.places.size(), std::vector<std::string>(fields_));
  if (const auto& coco = samples_.coco()) {
    for (const uint64_t index : request.places) {
      const Coco::Image& image = coco->images[index];
      records->targets.push_back(
          {.boxes = image.boxes, .labels = image.labels, .size = image.size});
    }
  }
  if (has_mask_field_ || !mask_files_.empty()) records->targets.resize(request.places.size());
  return records;
}

std::vector<int64_t> IndexedFiles::labels() {
  std::vector<int64_t> all;
  for (int64_t index = 0; index < samples_.size(); ++index) {
    if (const auto label = classes_.number(samples_.label(index))) all.push_back(*label);
  }
  return all;
}

}  // namespace pixlane::detail
