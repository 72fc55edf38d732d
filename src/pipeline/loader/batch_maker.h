// Runs a loader's pipeline on some samples of its data set.
#pragma once

#include <cstdint>
#include <span>

#include "core/activity.h"
#include "pipeline/loader/dataset.h"
#include "pipeline/loader/file_cache.h"
#include "pipeline/loader/pixel_cache.h"
#include "pipeline/loader/sample_order.h"
#include "pixlane/loader.h"

namespace pixlane::detail {

struct MadeBatch {
  Batch batch;  ///< Its positions are among the records.
  std::shared_ptr<Records> records;
  EpochProgress after;
};

/// Makes any batch of any epoch.
class BatchMaker {
 public:
  /// The pipeline must outlive it, and may change between two batches.
  BatchMaker(const Dataset& dataset, const Pipeline& pipeline, const LoaderOptions& options);

  /// `draws` has the index that each sample's random steps go by.
  Batch make(Records& records, std::span<const uint64_t> draws, uint64_t epoch);

  void add_fetching(int64_t nanoseconds) {
    times_[static_cast<size_t>(Activity::kFetching)] += nanoseconds;
  }
  /// Any thread may call it.
  [[nodiscard]] LoaderTimes times() const;

 private:
  /// `decoder` is the device that may decode the file, or null.
  Task supply(Records& records, size_t i, Device* decoder);
  /// Returns null if the file cannot be cached.
  const PixelCache::Entry* add_to_cache(int64_t index, const SampleSource& file, bool has_targets);

  const Pipeline& pipeline_;
  OnError on_error_;
  PixelCache cache_;
  FileCache files_;
  ActivityTimes times_{};
};

}  // namespace pixlane::detail
