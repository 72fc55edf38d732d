// The part of a batch that goes to a device at once: one upload, a few launches, one download.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "device/launches.h"
#include "exec/timeline.h"
#include "stages/jpeg/jpeg_job.h"

namespace pixlane::detail {

/// Bytes, or offsets, in each of a chunk's three areas.
struct Footprint {
  int64_t upload = 0;
  int64_t scratch = 0;
  int64_t download = 0;

  bool operator==(const Footprint&) const = default;
};

/// Threads fill their own parts of it at once, but make the calls that change it one at a time.
class Chunk {
 public:
  /// Bytes that go to the host: their place in the download area, and their destination.
  struct Delivery {
    int64_t download;
    MutableImageView destination;
  };

  /// One sample's finished share.
  struct Entry {
    Jobs jobs;
    std::vector<Memory> images;  ///< The caller's images on the device that the jobs use.
    std::vector<Delivery> deliveries{};
    int64_t encoded_bytes = 0;           ///< Of a file that the jobs decode.
    const JpegStatus* status = nullptr;  ///< Where that file's status is delivered.
  };

  /// Null if there is no room.
  static std::shared_ptr<Chunk> try_open(Device& device, const Footprint& capacity);

  /// Returns where a sample's bytes go, unless the chunk is too full.
  std::optional<Footprint> reserve(const Footprint& bytes);
  void add(Entry entry);

  [[nodiscard]] MutableImageView upload_on_host(const Shape& shape, const Footprint& at) const;
  [[nodiscard]] ImageView upload_on_device(const Shape& shape, const Footprint& at) const;
  [[nodiscard]] ImageView scratch(const Footprint& at) const;
  [[nodiscard]] ImageView download_on_device(const Shape& shape, const Footprint& at) const;

  /// Starts the work, if there is any.
  void submit(Timeline& timeline);
  /// Whether a call that has submitted the chunk must `complete` it before it returns.
  [[nodiscard]] bool needs_completing() const { return must_wait_; }
  /// Waits, and copies the results that go to the host.
  void complete(Trace* trace);

  [[nodiscard]] int64_t encoded_bytes() const { return encoded_bytes_; }
  /// These two are for after `complete`, of a chunk that had files to decode. The first leaves out
  /// the files that were sent back.
  [[nodiscard]] int64_t decoded_bytes() const;
  /// How long its kernels took. If the driver keeps no times, it is the time since `submit`.
  [[nodiscard]] double compute_seconds() const;

  /// The threads that are still filling it, and one more while it can take others.
  int users = 1;

  Chunk(Device& device, const Footprint& capacity) : device_(device), capacity_(capacity) {}

 private:
  void submit_part(Timeline& timeline, std::span<const Jobs> part);
  /// The chunk's first part uploads its pixels, and its last downloads its results.
  Stream enqueue(Driver& driver, Timeline& timeline, std::span<const Jobs> part,
                 const Launches& launches, const DeviceMemory& pinned_control);

  Device& device_;
  Footprint capacity_;
  Footprint used_;
  int64_t samples_ = 0;
  Memory control_;
  Memory pinned_upload_;
  Memory upload_;
  Memory scratch_;
  Memory download_;
  Memory pinned_download_;

  std::vector<Jobs> jobs_;
  std::vector<Memory> images_;
  std::vector<Delivery> deliveries_;
  bool must_wait_ = false;
  int64_t encoded_bytes_ = 0;
  std::vector<std::pair<int64_t, const JpegStatus*>> files_;
  std::chrono::steady_clock::time_point submitted_at_;
  Event compute_began_;
  Event compute_ended_;
  Event done_;
};

}  // namespace pixlane::detail
