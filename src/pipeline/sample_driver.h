// The one way in which a sample goes through a list of steps. Single calls, batches, the loader and
// jobs all use it.
#pragma once

#include "core/function_ref.h"
#include "core/row_sink.h"
#include "pipeline/dispatcher.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

class PlanCache;

struct DriverOptions {
  Device* device = nullptr;  ///< Null for the CPU.
  int threads = 0;
  int64_t samples = 1;  ///< How many samples are expected.
  Trace* trace = nullptr;
  /// With a budget, files are streamed on the CPU, and the caller must run one at a time.
  const Budget* budget = nullptr;
};

/// Where a result goes.
struct Placement {
  /// Memory that the caller has; or an image that the driver allocates on the host; or, only under
  /// a budget, a sink that takes rows as they are made. A budget cannot take the first.
  std::variant<MutableImageView, Image*, RowSink*> target;
  /// The further memory that the caller needs to store the result. A budget leaves room for it.
  int64_t storing_bytes = 0;
};

/// Is told what a result will be as soon as that is known, and says where it goes.
using Destination = FunctionRef<Placement(const ResultInfo&)>;

class SampleDriver {
 public:
  /// `steps` must have been checked, and must outlive the object.
  SampleDriver(std::span<const Step> steps, const DriverOptions& options);
  ~SampleDriver();
  SampleDriver(const SampleDriver&) = delete;
  SampleDriver& operator=(const SampleDriver&) = delete;

  /// Any thread may call this. Errors have the sample as their source. On a device, the result may
  /// not be complete until `finish` has returned.
  void run(const Task& task, Destination destination);
  /// Under a budget: throws what `run` would throw before it decodes a pixel.
  void check(const Task& task, Destination destination) const;

  void finish() { dispatcher_.finish(); }
  bool make_room() { return dispatcher_.make_room(); }
  /// Whether alike images that stay on the device share one plan.
  [[nodiscard]] bool caches_plans() const { return plans_ != nullptr; }

 private:
  void run_in_memory(const Task& task, Destination destination);

  std::span<const Step> steps_;
  DriverOptions options_;
  Dispatcher dispatcher_;
  std::unique_ptr<PlanCache> plans_;
};

/// Whether `out` shares memory with an image or with encoded bytes.
bool source_overlaps(const SampleSource& source, const ImageView& out);

}  // namespace pixlane::detail
