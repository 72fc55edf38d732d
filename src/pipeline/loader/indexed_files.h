// The data set of files, folders, lists and shards on this machine.
#pragma once

#include "datasets/classes.h"
#include "datasets/sample_index.h"
#include "pipeline/loader/dataset.h"
#include "pixlane/loader.h"

namespace pixlane::detail {

/// Returns a hash of the files' own names and their labels, so it survives moving the whole data
/// set. Saved states hold it, so it must not change.
uint64_t fingerprint(const SampleIndex& samples, const Classes& classes);

class IndexedFiles final : public Dataset {
 public:
  using Paths = std::span<const std::filesystem::path>;

  // These take what `Loader` does.
  IndexedFiles(Paths sources, const LoaderOptions& options);
  IndexedFiles(Paths files, std::span<const int64_t> labels, const LoaderOptions& options);
  IndexedFiles(Paths files, std::span<const std::string> labels, const LoaderOptions& options);

  /// Any thread may call it.
  [[nodiscard]] std::string key(size_t position) const;
  std::shared_ptr<Records> fetch(const Request& request) override;
  std::vector<int64_t> labels() override;

 private:
  class Files;

  IndexedFiles(SampleIndex samples, Paths sources, const LoaderOptions& options);

  SampleIndex samples_;
  Classes classes_;
  size_t fields_;
  bool has_mask_field_;  // It follows the other fields.
  std::vector<std::string> mask_files_;
};

}  // namespace pixlane::detail
