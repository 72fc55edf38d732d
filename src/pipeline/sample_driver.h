// The one way in which a sample goes through a list of steps. Single calls, batches, the loader and
// jobs all use it.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/function_ref.h"
#include "core/row_sink.h"
#include "exec/decode_share.h"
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
  std::optional<DecodeSide> side{};  ///< By default, `decode_side` says.
};

/// Where a result goes.
struct Placement {
  /// Memory that the caller has; or an image that the driver allocates on the host; or, only under
  /// a budget, a sink that takes rows as they are made. A budget cannot take the first.
  std::variant<MutableImageView, Image*, RowSink*> target;
  /// The further memory that the caller needs to store the result. A budget leaves room for it.
  int64_t storing_bytes = 0;
};

/// Is told what a result will be as soon as that is known, and says where it goes. It is asked
/// for each view, and again for a file that a device sends back to the CPU.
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

  /// Waits for the results. If a device has left some files to the CPU, this calls `again` with
  /// their tickets, from any threads, and that must `run` them again. It returns the tickets of the
  /// files that the device did decode.
  std::vector<int64_t> finish(FunctionRef<void(int64_t ticket)> again);
  /// Both calls, for a lone sample. Returns whether a device decoded it.
  bool run_and_finish(Task task, Destination destination);
  bool make_room() { return dispatcher_.make_room(); }
  /// Whether alike images that stay on the device share one plan.
  [[nodiscard]] bool caches_plans() const { return plans_ != nullptr; }

 private:
  void run_in_memory(const Task& task, Destination destination);
  /// For an image in memory of a type that only masks have.
  void run_mask(const Task& task, const ImageView& mask, Destination destination);
  /// Runs the sample's chain, and then those of its views if it has any.
  void run_prepared(const Task& task, PreparedSample& sample, const Input& input,
                    Destination destination);
  void run_waiting_views();
  /// Returns false, and has done nothing, unless the device can decode the task's resident copy.
  bool run_resident(const Task& task, Destination destination);
  /// The task's ticket, if the device may decode its file.
  [[nodiscard]] std::optional<int64_t> ticket_of(const Task& task) const;
  /// The sample's input, as a file if the device may decode that.
  [[nodiscard]] Input input_of(const Task& task, PreparedSample& sample) const;
  void trace_decoding(std::span<const DeviceDecoding> decodings, int64_t decoded) const;

  /// On a device, views wait until the pixels that they share are known to be right.
  struct WaitingViews {
    Image shared;
    std::optional<Chain> to_canvas;
    Image canvas;
    std::vector<std::pair<PreparedSample::View, MutableImageView>> views;

    /// The canvas must be complete before `run`.
    void make_canvas(Dispatcher& dispatcher);
    void run(Dispatcher& dispatcher);
  };

  std::span<const Step> steps_;
  DriverOptions options_;
  Dispatcher dispatcher_;
  std::unique_ptr<PlanCache> plans_;
  DecodeSide side_;
  bool runs_again_ = false;        // Whether the samples are those that the device has sent back.
  std::atomic<int64_t> files_{0};  // Those that have been run without an error.
  std::mutex mutex_;
  std::map<int64_t, WaitingViews> waiting_;  // By ticket.
};

/// Whether `out` shares memory with an image or with encoded bytes.
bool source_overlaps(const SampleSource& source, const ImageView& out);

}  // namespace pixlane::detail
