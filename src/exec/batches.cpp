#include "exec/batches.h"

#include <algorithm>
#include <bit>

#include "core/activity.h"
#include "core/clock.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "exec/device_plan.h"
#include "stages/copy/copy.h"
#include "stages/jpeg/device_jpeg.h"

namespace pixlane::detail {
namespace {

// A chunk's limits. Copies are cut up so that they overlap the work, and scratch only to bound it.
constexpr int64_t kMostCopied = int64_t{16} << 20;
constexpr int64_t kMostScratch = int64_t{256} << 20;
/// One area takes no more than this part of a device's memory, unless one sample needs more.
constexpr int64_t kMemoryShare = 16;
/// The least room for several samples, since the first may be unlike the rest.
constexpr int64_t kLeastShared = int64_t{4} << 20;
/// The host copies out of one chunk while the device fills another.
constexpr size_t kMostSubmitted = 2;

/// An input on the host, on its way into pinned memory.
class Upload {
 public:
  Upload(const Input& input, const Rect& needed) : input_(input), needed_(needed), sent_(needed) {
    if (RowStream* const* stream = std::get_if<RowStream*>(&input)) {
      sent_ = (*stream)->start(needed);
      shape_ = Cut{sent_}.shape(interleaved((*stream)->shape()));
    } else {
      shape_ = Cut{sent_}.shape(interleaved(std::get<ImageView>(input).shape));
    }
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// Returns the pixels that are needed, where they will be on the device.
  [[nodiscard]] ImageView fill(const Chunk& chunk, const Footprint& at) const {
    const MutableImageView pinned = chunk.upload_on_host(shape_, at);
    if (RowStream* const* stream = std::get_if<RowStream*>(&input_)) {
      const ActivityScope scope(Activity::kDecoding);
      (*stream)->read(0, pinned);
      (*stream)->finish();
    } else {
      copy_pixels(cut_view(std::get<ImageView>(input_), {needed_}), pinned);
    }
    return cut_view(chunk.upload_on_device(shape_, at),
                    {{0, needed_.left - sent_.left, needed_.height, needed_.width}});
  }

 private:
  const Input& input_;
  Rect needed_;
  Rect sent_;
  Shape shape_;
};

const ImageView* on_device(const Input& input) {
  const auto* pixels = std::get_if<ImageView>(&input);
  return pixels != nullptr && pixels->memory != nullptr ? pixels : nullptr;
}

Device& usable(Device& device) {
  device.check_usable();
  return device;
}

int64_t area_limit(const Device& device) {
  return std::min(device.info().memory_bytes / kMemoryShare, device.info().max_allocation_bytes);
}

int64_t aligned(int64_t bytes) { return round_up(bytes, kDeviceAlignment); }

int64_t download_bytes(const ImageView& out) {
  return out.memory == nullptr ? aligned(out.shape.bytes()) : 0;
}

/// Returns where kernels are to write `out`, and notes in the entry what must be done about that.
ImageView result_in(const Chunk& chunk, const Footprint& at, const MutableImageView& out,
                    Chunk::Entry& entry) {
  if (out.memory != nullptr) {
    entry.images.push_back(out.memory->shared_from_this());
    return out;
  }
  entry.deliveries.push_back({at.download, out});
  return chunk.download_on_device(out.shape, at);
}

bool lie_alike(const ImageView& a, const ImageView& b) {
  return b.memory != nullptr && a.shape == b.shape && a.strides == b.strides &&
         (address_of(a).offset - address_of(b).offset) % 16 == 0;
}

/// Runs `work` without the lock. It is done for many samples, so its failure must not pass for one
/// sample's.
void unlocked(std::unique_lock<std::mutex>& lock, FunctionRef<void()> work) {
  lock.unlock();
  try {
    work();
  } catch (const UnsuitedSample& error) {
    throw DeviceError(error.what());
  } catch (const std::bad_alloc&) {
    throw DeviceError("the host ran out of memory while it fed the device");
  }
  lock.lock();
}

}  // namespace

bool RecordedJobs::suit(const ImageView& other_in, const ImageView& other_out) const {
  return in.alpha == other_in.alpha && lie_alike(in, other_in) && lie_alike(out, other_out);
}

DeviceBatch::DeviceBatch(Device& device, int64_t samples, int threads, Trace* trace)
    : device_(usable(device)),
      trace_(trace),
      timeline_(device, trace),
      samples_left_(samples),
      rates_(DecodeRates::of(device)),
      share_(rates_, threads) {}

/// After an error, the caller's memory must still not be touched once the call has returned.
DeviceBatch::~DeviceBatch() {
  try {
    if (!submitted_.empty()) device_.synchronize();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the first error is told.
  }
}

Input DeviceBatch::input_as_seen(const Input& input) {
  return on_device(input) != nullptr ? input : Input(static_cast<RowStream*>(nullptr));
}

ImageView DeviceBatch::output_as_seen(const ImageView& out) {
  return out.memory != nullptr ? out : ImageView(nullptr, out.shape);
}

void DeviceBatch::add(const Plan& plan, const Input& input, const MutableImageView& out,
                      RecordedJobs* record) {
  const auto* file = std::get_if<EncodedInput>(&input);
  file != nullptr ? add_encoded(plan, *file, out) : add_pixels(plan, input, out, record, 0);
}

void DeviceBatch::add_pixels(const Plan& plan, const Input& input, const MutableImageView& out,
                             RecordedJobs* record, int64_t stored_bytes) {
  const DevicePlan passes(plan, output_as_seen(out));
  const ImageView* resident = on_device(input);
  std::optional<Upload> upload;
  if (resident == nullptr) upload.emplace(input, plan.source);
  Reservation room = reserve(
      {upload ? aligned(upload->shape().bytes()) : 0, passes.scratch_bytes(), download_bytes(out)});
  const Chunk& chunk = *room.chunk;
  const Footprint at = room.at;
  fill(std::move(room), [&](Chunk::Entry& entry) {
    const auto began = std::chrono::steady_clock::now();
    const ImageView in = upload ? upload->fill(chunk, at) : cut_view(*resident, {plan.source});
    if (stored_bytes > 0) rates_.note_cpu(seconds_since(began), stored_bytes);
    if (resident != nullptr) entry.images.push_back(resident->memory->shared_from_this());
    passes.encode(entry.jobs, in, result_in(chunk, at, out, entry), chunk.scratch(at));
    if (record == nullptr || resident == nullptr) return;
    entry.jobs.mark_as_made_for({in, chunk.scratch(at), out});
    *record = {*resident, out, plan.source, passes.scratch_bytes(),
               std::make_shared<const Jobs>(entry.jobs)};
  });
}

void DeviceBatch::add_encoded(const Plan& plan, const EncodedInput& file,
                              const MutableImageView& out) {
  const int64_t bytes = file.scan.shape.bytes();
  const bool is_resident = file.scan.memory != nullptr;
  const DevicePlan passes(plan, output_as_seen(out));
  const DeviceJpeg jpeg(*file.picture, bytes, plan.source);
  const Footprint needed{is_resident ? 0 : aligned(bytes),
                         passes.scratch_bytes() + jpeg.scratch_bytes(),
                         download_bytes(out) + aligned(sizeof(JpegStatus))};
  // Coefficients take several times the room of pixels, so the CPU decodes if memory is short.
  std::optional<Reservation> room;
  if (needed.scratch <= area_limit(device_) && suits_device(file)) room = try_reserve(needed);
  if (!room && !is_resident) {
    add_pixels(plan, file.decoder, out, nullptr, bytes);
    return;
  }
  Lock lock(mutex_);
  JpegStatus& status = decodings_.emplace_back(DeviceDecoding{file.ticket}).status;
  lock.unlock();
  if (!room) return;
  const Chunk& chunk = *room->chunk;
  const Footprint at = room->at;
  const Footprint after{0, at.scratch + passes.scratch_bytes(), at.download + download_bytes(out)};
  fill(*std::move(room), [&](Chunk::Entry& entry) {
    if (is_resident) {
      entry.images.push_back(file.scan.memory->shared_from_this());
    } else {
      std::copy_n(file.scan.data, bytes, chunk.upload_on_host(file.scan.shape, at).data);
    }
    const MutableImageView report(reinterpret_cast<std::byte*>(&status), {1, sizeof(status)});
    const ImageView pixels = jpeg.encode(
        entry.jobs, is_resident ? file.scan : chunk.upload_on_device(file.scan.shape, at),
        chunk.scratch(after), result_in(chunk, after, report, entry));
    passes.encode(entry.jobs, pixels, result_in(chunk, at, out, entry), chunk.scratch(at));
    entry.encoded_bytes = bytes;
    entry.status = &status;
  });
}

bool DeviceBatch::suits_device(const EncodedInput& file) {
  if (file.must_use_device) return true;
  Lock lock(mutex_);
  if (share_.suits_device(file.scan.shape.bytes(), samples_left_,
                          std::chrono::steady_clock::now())) {
    return true;
  }
  has_declined_ = true;
  if (open_ && open_->encoded_bytes() > 0) leave(std::move(open_), lock);
  return false;
}

void DeviceBatch::add(const RecordedJobs& recorded, const ImageView& in,
                      const MutableImageView& out) {
  Reservation room = reserve({.scratch = recorded.scratch_bytes});
  const ImageView scratch = room.chunk->scratch(room.at);
  fill(std::move(room), [&](Chunk::Entry& entry) {
    entry = {Jobs(recorded.jobs, {cut_view(in, {recorded.source}), scratch, out}),
             {in.memory->shared_from_this(), out.memory->shared_from_this()}};
  });
}

void DeviceBatch::fill(Reservation room, FunctionRef<void(Chunk::Entry&)> encode) {
  Chunk::Entry entry{Jobs(device_), {}};
  std::exception_ptr error;
  try {
    encode(entry);
  } catch (...) {
    error = std::current_exception();
  }
  Lock lock(mutex_);
  if (!error) {
    share_.note_added(entry.encoded_bytes);
    room.chunk->add(std::move(entry));
  }
  leave(std::move(room.chunk), lock);
  if (error) std::rethrow_exception(error);
}

bool DeviceBatch::make_room() {
  Lock lock(mutex_);
  return make_room(lock);
}

bool DeviceBatch::make_room(Lock& lock) {
  if (open_) {
    leave(std::move(open_), lock);
  } else if (!submitted_.empty()) {
    complete_oldest(lock);
  } else if (busy_ > 0) {
    chunk_gone_.wait_for(lock, std::chrono::milliseconds(20));
    unlocked(lock, [] { InterruptScope::poll(); });
  } else {
    return false;
  }
  return true;
}

std::vector<DeviceDecoding> DeviceBatch::finish() {
  Lock lock(mutex_);
  if (open_) leave(std::move(open_), lock);
  while (!submitted_.empty()) complete_oldest(lock);
  timeline_.finish();
  if (std::exchange(has_declined_, false) && decodings_.empty()) rates_.note_unused_device();
  std::vector<DeviceDecoding> done(decodings_.begin(), decodings_.end());
  decodings_.clear();
  // The files that come again will be pixels, and so unlike those so far.
  samples_left_ =
      std::ranges::count_if(done, [](const auto& file) { return !is_decoded(file.status); });
  samples_seen_ = 0;
  seen_ = {};
  return done;
}

std::optional<DeviceBatch::Reservation> DeviceBatch::try_reserve(const Footprint& bytes) {
  Lock lock(mutex_);
  for (;;) {
    if (open_) {
      if (const std::optional<Footprint> at = open_->reserve(bytes)) {
        ++open_->users;
        --samples_left_;
        ++samples_seen_;
        seen_ = {seen_.upload + bytes.upload, seen_.scratch + bytes.scratch,
                 seen_.download + bytes.download};
        return Reservation{open_, *at};
      }
      leave(std::move(open_), lock);
      continue;
    }
    open_ = try_open(bytes);
    if (open_) {
      ++busy_;
    } else if (!make_room(lock)) {
      return std::nullopt;
    }
  }
}

DeviceBatch::Reservation DeviceBatch::reserve(const Footprint& bytes) {
  if (std::optional<Reservation> room = try_reserve(bytes)) return *std::move(room);
  // Each area is an allocation of its own, so only the largest can be past the device's limit.
  device_.fail_for_memory(std::max({bytes.upload, bytes.scratch, bytes.download}));
}

/// Guesses that the samples to come are like those so far, and settles for less if memory is short.
std::shared_ptr<Chunk> DeviceBatch::try_open(const Footprint& bytes) const {
  const auto usual = [&](int64_t Footprint::* area) {
    return divide_up(seen_.*area + bytes.*area, samples_seen_ + 1);
  };
  const auto copied =
      std::max<int64_t>({usual(&Footprint::upload), usual(&Footprint::download), 1});
  const int64_t samples = std::min(samples_left_, kMostCopied / copied);
  const auto room = [&](int64_t Footprint::* area, int64_t most) {
    const int64_t one = bytes.*area;
    if (samples <= 1 || one > most) return one;
    if (area != &Footprint::scratch && usual(area) == 0) return one;
    // Powers of two, so that the pool has few sizes to keep.
    const auto all = static_cast<uint64_t>(std::max(2 * usual(area) * samples, kLeastShared));
    return std::max(
        one, std::min({static_cast<int64_t>(std::bit_ceil(all)), most, area_limit(device_)}));
  };
  Footprint capacity{room(&Footprint::upload, kMostCopied), room(&Footprint::scratch, kMostScratch),
                     room(&Footprint::download, kMostCopied)};
  for (;;) {
    if (auto chunk = Chunk::try_open(device_, capacity)) return chunk;
    if (capacity == bytes) return nullptr;
    capacity = {std::max(capacity.upload / 2, bytes.upload),
                std::max(capacity.scratch / 2, bytes.scratch),
                std::max(capacity.download / 2, bytes.download)};
  }
}

void DeviceBatch::leave(std::shared_ptr<Chunk> chunk, Lock& lock) {
  if (--chunk->users > 0) return;
  if (chunk->encoded_bytes() > 0) {
    share_.note_submitted(chunk->encoded_bytes(), std::chrono::steady_clock::now());
  }
  unlocked(lock, [&] { traced(trace_, "submit", "", [&] { chunk->submit(timeline_); }); });
  if (chunk->needs_completing()) submitted_.push_back(chunk);
  chunk = nullptr;
  --busy_;
  chunk_gone_.notify_all();
  while (submitted_.size() > kMostSubmitted) complete_oldest(lock);
}

void DeviceBatch::complete_oldest(Lock& lock) {
  const std::shared_ptr<Chunk> chunk = std::move(submitted_.front());
  submitted_.pop_front();
  ++busy_;
  unlocked(lock, [&] {
    chunk->complete(trace_);
    if (chunk->encoded_bytes() == 0) return;
    rates_.note_device(chunk->compute_seconds(), chunk->decoded_bytes());
  });
  --busy_;
  chunk_gone_.notify_all();
}

void run_jobs(Device& device, Jobs jobs, std::vector<Memory> images) {
  const std::shared_ptr<Chunk> chunk = Chunk::try_open(device, {});
  if (!chunk) {
    fail<DeviceError>("{}: out of memory: there is no room for a launch", name_of(&device));
  }
  chunk->add({std::move(jobs), std::move(images)});
  Timeline timeline(device, nullptr);
  chunk->submit(timeline);
  if (chunk->needs_completing()) chunk->complete(nullptr);
}

}  // namespace pixlane::detail
