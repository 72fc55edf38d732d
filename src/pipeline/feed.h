// A pipeline's results for any number of files, on the host, in memory that does not grow.
#pragma once

#include <exception>
#include <vector>

#include "core/function_ref.h"
#include "core/os/file.h"
#include "core/trace.h"
#include "pixlane/pipeline.h"

namespace pixlane::detail {

class Dispatcher;

/// The results of as many samples, from `first` on, as it is best to take at once. The CPU makes
/// each when it is asked for. A device makes a group beforehand, so that they share launches.
class Feed {
 public:
  static constexpr int64_t kGroupSamples = 1024;  ///< The most in a device's group.

  struct Samples {
    int64_t count;
    FunctionRef<StoredFile(int64_t)> file_of;  ///< By index. It may throw the sample's error.
    uint64_t epoch;
  };

  /// The arguments must outlive this.
  Feed(const Pipeline& pipeline, const Samples& samples, int64_t first, Trace* trace);

  [[nodiscard]] int64_t end() const { return end_; }
  /// Throws the sample's error, if it has one. Any thread may take each sample, once.
  Image take(int64_t index);

 private:
  struct Result {
    Image image;
    std::exception_ptr error;
  };

  void run_group();
  void run(int64_t index, Dispatcher& dispatcher, Image& result) const;

  Program& program_;
  const Samples& samples_;
  int64_t first_;
  int64_t end_;
  Trace* trace_;
  std::vector<Result> group_;
};

}  // namespace pixlane::detail
