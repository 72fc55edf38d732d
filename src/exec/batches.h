// A device's executor. Threads decode samples straight into the pinned memory of a chunk, and
// whichever finishes a full chunk last sends it off. So the host fills one chunk while the device
// takes in, works on and returns earlier ones.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "exec/chunk.h"
#include "exec/decode_share.h"
#include "exec/plan.h"

namespace pixlane::detail {

/// The jobs of a sample that stayed on the device. They can serve other samples too.
struct RecordedJobs {
  ImageView in;
  ImageView out;
  Rect source;
  int64_t scratch_bytes = 0;
  std::shared_ptr<const Jobs> jobs;

  /// Whether two views have the shapes, strides, alignments and alpha that the jobs were made for.
  [[nodiscard]] bool suit(const ImageView& other_in, const ImageView& other_out) const;
};

class DeviceBatch {
 public:
  /// `samples` is how many are expected, and `threads` how many will add them. These decide only
  /// the sizes of chunks, and which side decodes a file.
  DeviceBatch(Device& device, int64_t samples, int threads = 1, Trace* trace = nullptr);
  ~DeviceBatch();
  DeviceBatch(const DeviceBatch&) = delete;
  DeviceBatch& operator=(const DeviceBatch&) = delete;

  /// What the kernels will see of an input or an output, which is what to plan for. Pixels that
  /// come from the host or go to it have no gaps on the device.
  static Input input_as_seen(const Input& input);
  static ImageView output_as_seen(const ImageView& out);

  /// Any thread may call this. Both sides are on the host or on this device. An input on the host
  /// is not needed afterwards, but an output there is written until `finish` returns.
  /// `record` may be given only if both are on the device.
  void add(const Plan& plan, const Input& input, const MutableImageView& out,
           RecordedJobs* record = nullptr);
  /// Adds a sample by copying jobs that suit it.
  void add(const RecordedJobs& recorded, const ImageView& in, const MutableImageView& out);

  /// Lets go of some chunk's memory, waiting if need be. Returns false if no chunk has any.
  bool make_room();

  /// Results that are on the device, in memory of our own, may still be under way afterwards.
  /// It returns the files that were left to the device. One that the device has not decoded has no
  /// result yet, and must be added again.
  std::vector<DeviceDecoding> finish();

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// A sample's room.
  struct Reservation {
    std::shared_ptr<Chunk> chunk;
    Footprint at;
  };

  /// `stored_bytes` is the size of a JPEG that the device could have decoded, or 0.
  void add_pixels(const Plan& plan, const Input& input, const MutableImageView& out,
                  RecordedJobs* record, int64_t stored_bytes);
  void add_encoded(const Plan& plan, const EncodedInput& file, const MutableImageView& out);
  /// If the CPU is to decode the file, this sends off what the device can do meanwhile.
  bool suits_device(const EncodedInput& file);
  /// Has `encode` make a sample's entry, and adds it. If that throws, the chunk goes on without it.
  void fill(Reservation room, FunctionRef<void(Chunk::Entry&)> encode);

  /// Returns nothing if the device has no room.
  std::optional<Reservation> try_reserve(const Footprint& bytes);
  Reservation reserve(const Footprint& bytes);
  [[nodiscard]] std::shared_ptr<Chunk> try_open(const Footprint& bytes) const;
  /// Ends one use of the chunk. The last submits it.
  void leave(std::shared_ptr<Chunk> chunk, Lock& lock);
  bool make_room(Lock& lock);
  void complete_oldest(Lock& lock);

  Device& device_;
  Trace* trace_;
  Timeline timeline_;

  std::mutex mutex_;
  std::condition_variable chunk_gone_;
  int64_t samples_left_;
  int64_t samples_seen_ = 0;
  Footprint seen_;  // Of them all.
  DecodeRates& rates_;
  DecodeShare share_;
  bool has_declined_ = false;  // Whether the CPU has been chosen for a file.
  std::deque<DeviceDecoding> decodings_;
  std::shared_ptr<Chunk> open_;
  int busy_ = 0;  // The chunks that threads are filling, submitting or completing.
  std::deque<std::shared_ptr<Chunk>> submitted_;  // Those that need completing.
};

/// Runs jobs that need no scratch, and whose `images` are all on the device.
void run_jobs(Device& device, Jobs jobs, std::vector<Memory> images);

}  // namespace pixlane::detail
