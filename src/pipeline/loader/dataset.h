// Where a loader's samples come from.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/prepare.h"

namespace pixlane::detail {

/// The samples of one batch. Each list has an entry for each, unless it is empty.
class Records {
 public:
  virtual ~Records() = default;

  /// Returns the image, and completes that sample's targets and fields. Threads call it at once,
  /// for different samples. An error is that sample's.
  virtual SampleSource read(size_t i) = 0;

  std::vector<uint64_t> indices;  ///< The positions in the whole data set.
  std::vector<Source> names;      ///< Paths, for errors.
  std::vector<int64_t> labels;
  std::vector<Targets> targets;
  std::vector<std::vector<std::string>> fields;  ///< For each sample, the bytes of each field.
};

/// One batch's share of an epoch.
struct Request {
  uint64_t seed;
  uint64_t epoch;
  /// Positions in the data set; or if that is a stream, in its own order for this seed and epoch.
  std::span<const uint64_t> places;
  /// Those of the next batch, if the data set `looks_ahead`.
  std::span<const uint64_t> upcoming;
  /// In every epoch, this rank's places in a stream are from `first` up to `end`.
  int64_t first;
  int64_t end;
};

/// One thread at a time calls its functions.
class Dataset {
 public:
  struct Facts {
    std::optional<int64_t> size;  ///< Only a stream's may be unknown.
    uint64_t fingerprint = 0;
    /// A stream is read in parts, such as remote shards, and does its own shuffling.
    bool is_stream = false;
    bool looks_ahead = false;
    std::vector<std::string> classes{};
  };

  virtual ~Dataset() = default;

  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// Returns the number of samples, or `limit` if that is less. It is called if the size is
  /// unknown.
  virtual int64_t count_up_to(uint64_t /*seed*/, uint64_t /*epoch*/, int64_t limit) {
    return limit;
  }
  virtual std::shared_ptr<Records> fetch(const Request& request) = 0;
  /// Returns every sample's class, or nothing if they have none.
  virtual std::vector<int64_t> labels() = 0;

 protected:
  Facts facts_;
};

}  // namespace pixlane::detail
