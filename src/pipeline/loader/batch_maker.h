// Runs a loader's pipeline on some samples of its data set.
#pragma once

#include <cstdint>
#include <span>

#include "datasets/sample_index.h"
#include "pipeline/loader/file_cache.h"
#include "pipeline/loader/pixel_cache.h"
#include "pipeline/prepare.h"
#include "pixlane/loader.h"

namespace pixlane::detail {

/// Makes any batch of any epoch. Threads may share it.
class BatchMaker {
 public:
  /// The samples and the pipeline must outlive it. The pipeline may change between two batches.
  BatchMaker(const SampleIndex& samples, const Pipeline& pipeline, const LoaderOptions& options)
      : samples_(samples),
        pipeline_(pipeline),
        on_error_(options.on_error),
        cache_(samples.size(), options.cache_bytes),
        files_(samples.size(), options.device_cache_bytes) {}

  /// Returns the batch of the samples at `indices`. `labels` has one for each, or none.
  Batch make(std::span<const uint64_t> indices, std::span<const int64_t> labels, uint64_t epoch);

 private:
  /// `decoder` is the device that may decode the file, or null.
  Task supply(int64_t index, Device* decoder);
  /// Returns null if the file cannot be cached.
  const PixelCache::Entry* add_to_cache(int64_t index, const StoredFile& file);

  const SampleIndex& samples_;
  const Pipeline& pipeline_;
  OnError on_error_;
  PixelCache cache_;
  FileCache files_;
};

}  // namespace pixlane::detail
