// Gathering the jobs of many images into few launches.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "device/device.h"
#include "device/job.h"
#include "device/kernel.h"

namespace pixlane::detail {

/// Numbers that a kernel looks up. Jobs that have the same object share one copy on the device.
using Table = std::shared_ptr<const std::vector<int32_t>>;

/// A launch's `in`, `side` and `out`, as in `Address`.
using Buffers = std::array<void*, 3>;

/// The work of making `out` from `in`, in tiles of `kTileItems`. Each row of `out` has `items`.
Work work_in_items(const ImageView& in, const ImageView& out, int64_t items);
/// The same, where an item is four pixels.
Work work_in_quads(const ImageView& in, const ImageView& out);
/// The same, in tiles of a fixed size in pixels.
Work work_in_tiles(const ImageView& in, const ImageView& out, int64_t rows, int64_t columns);

/// Makes each view one long row if neither has gaps between its rows. A row of any length then
/// starts aligned, and fills its tiles.
void join_rows(ImageView& in, ImageView& out);

/// Where one sample's input, scratch and result start. The result has no gaps.
struct SampleViews {
  ImageView in;
  ImageView scratch;
  ImageView out;
};

/// The jobs of one sample, in phases. The jobs of a phase do not depend on each other.
class Jobs {
 public:
  explicit Jobs(Device& device) : device_(&device) {}
  /// The jobs of `model` again, for a sample whose views differ only by multiples of 16 bytes.
  Jobs(std::shared_ptr<const Jobs> model, const SampleViews& views);

  /// Makes these a model, once all have been added.
  void mark_as_made_for(const SampleViews& views);

  /// `job` starts with its `Work`, which was made from `in` and `out`. The job may read
  /// `side` too.
  template <class Job>
  void add(const Variant& variant, const Job& job, const ImageView& in, const ImageView& out,
           std::array<Table, 2> tables = {}, const ImageView* side = nullptr) {
    static_assert(std::is_trivially_copyable_v<Job> && offsetof(Job, work) == 0);
    add(variant, std::as_bytes(std::span(&job, 1)), in, side != nullptr ? *side : in, out,
        std::move(tables));
  }
  /// Later jobs see the results of earlier ones.
  void next_phase() { phase_ = entries_.empty() ? 0 : entries_.back().phase + 1; }
  /// Makes the phases so far an *opening*, which is in step with other samples' openings.
  void end_opening() {
    next_phase();
    opening_phases_ = phase_;
  }

  /// Throws unless the device can give the CPU's bytes for `what`, which divides or takes floats.
  void require_exact_floats(std::string_view what) const;
  void require_doubles(std::string_view what) const;

 private:
  friend class Launches;

  /// One of a job's `in`, `side` and `out`.
  struct Operand {
    explicit Operand(const ImageView& image) : memory(image.memory), address(address_of(image)) {}

    const void* memory;  ///< Only to tell blocks apart: a model outlives its scratch.
    Address address;
    size_t view = 0;  ///< In a model: which of the `SampleViews` it is in.
  };

  struct Entry {
    Variant variant;
    const LoadedKernel* loaded;
    std::array<Operand, 3> operands;
    int phase;
    std::vector<std::byte> job;
    std::array<Table, 2> tables;
  };

  void add(const Variant& variant, std::span<const std::byte> job, const ImageView& in,
           const ImageView& side, const ImageView& out, std::array<Table, 2> tables);

  [[nodiscard]] std::span<const Entry> entries() const {
    return model_ ? model_->entries_ : entries_;
  }
  /// The entry's work and buffers, for this sample.
  [[nodiscard]] std::pair<Work, Buffers> placed(const Entry& entry) const;

  Device* device_;
  std::vector<Entry> entries_;
  int phase_ = 0;
  int opening_phases_ = 0;
  std::shared_ptr<const Jobs> model_;
  std::array<Address, 3> starts_{};  // Of the `SampleViews`, in a model or its copy.
};

/// The jobs of many samples, sorted into launches, and the control buffer that describes them.
class Launches {
 public:
  struct Launch {
    Variant variant;
    const LoadedKernel* loaded;
    Buffers buffers;
    int64_t jobs = 0;
    int64_t groups = 0;
    uint32_t list = 0;
    uint32_t list_log2 = 0;
  };

  /// `samples` must outlive this.
  explicit Launches(std::span<const Jobs> samples);

  /// In the order in which they must run.
  [[nodiscard]] std::span<const Launch> all() const { return launches_; }
  [[nodiscard]] int64_t control_bytes() const { return control_bytes_; }
  void write_control(std::byte* control) const;

  /// `control` holds what `write_control` wrote, from its start.
  static void enqueue(const Launch& launch, const DeviceMemory& control, Driver& driver);

 private:
  struct Placed {
    const Jobs::Entry* entry;
    Work work;  ///< With the job's place in its launch, and its tables'.
  };

  void add_launch(const Buffers& buffers, std::span<Placed> jobs);

  std::vector<Placed> jobs_;
  std::vector<Launch> launches_;
  // The control buffer holds these lists, the jobs, and then the tables.
  std::vector<uint32_t> lists_;
  int64_t job_bytes_ = 0;
  std::vector<const std::vector<int32_t>*> tables_;
  int64_t control_bytes_ = 0;
};

}  // namespace pixlane::detail
