#include "exec/batches.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "exec/device_plan.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

// A chunk's limits. Copies are cut up so that they overlap the work, and scratch only to bound it.
constexpr int64_t kMostCopied = int64_t{16} << 20;
constexpr int64_t kMostScratch = int64_t{512} << 20;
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

DeviceBatch::DeviceBatch(Device& device, int64_t samples, Trace* trace)
    : device_(device), trace_(trace), timeline_(device, trace), samples_left_(samples) {
  device_.check_usable();
}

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
  const DevicePlan passes(plan, output_as_seen(out));
  const ImageView* resident = on_device(input);
  std::optional<Upload> upload;
  if (resident == nullptr) upload.emplace(input, plan.source);
  auto [chunk, at] = reserve(
      {upload ? round_up(upload->shape().bytes(), kDeviceAlignment) : 0, passes.scratch_bytes(),
       out.memory == nullptr ? round_up(out.shape.bytes(), kDeviceAlignment) : 0});

  Chunk::Entry entry{Jobs(device_), {}, at.download};
  std::exception_ptr error;
  try {
    const ImageView in = upload ? upload->fill(*chunk, at) : cut_view(*resident, {plan.source});
    if (resident != nullptr) entry.images.push_back(resident->memory->shared_from_this());
    ImageView result = out;
    if (out.memory != nullptr) {
      entry.images.push_back(out.memory->shared_from_this());
    } else {
      entry.destination = out;
      result = chunk->download_on_device(out.shape, at);
    }
    passes.encode(entry.jobs, in, result, chunk->scratch(at));
    if (record != nullptr && resident != nullptr) {
      entry.jobs.mark_as_made_for({in, chunk->scratch(at), out});
      *record = {*resident, out, plan.source, passes.scratch_bytes(),
                 std::make_shared<const Jobs>(entry.jobs)};
    }
  } catch (...) {
    error = std::current_exception();  // The chunk's other samples go on without this one.
  }
  Lock lock(mutex_);
  if (!error) chunk->add(std::move(entry));
  leave(std::move(chunk), lock);
  if (error) std::rethrow_exception(error);
}

void DeviceBatch::add(const RecordedJobs& recorded, const ImageView& in,
                      const MutableImageView& out) {
  auto [chunk, at] = reserve({.scratch = recorded.scratch_bytes});
  Chunk::Entry entry{
      Jobs(recorded.jobs, {cut_view(in, {recorded.source}), chunk->scratch(at), out}),
      {in.memory->shared_from_this(), out.memory->shared_from_this()}};
  Lock lock(mutex_);
  chunk->add(std::move(entry));
  leave(std::move(chunk), lock);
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

void DeviceBatch::finish() {
  Lock lock(mutex_);
  if (open_) leave(std::move(open_), lock);
  while (!submitted_.empty()) complete_oldest(lock);
  timeline_.finish();
}

std::pair<std::shared_ptr<Chunk>, Footprint> DeviceBatch::reserve(const Footprint& bytes) {
  Lock lock(mutex_);
  for (;;) {
    if (open_) {
      if (const std::optional<Footprint> at = open_->reserve(bytes)) {
        ++open_->users;
        --samples_left_;
        return {open_, *at};
      }
      leave(std::move(open_), lock);
      continue;
    }
    open_ = try_open(bytes);
    if (open_) {
      ++busy_;
    } else if (!make_room(lock)) {
      // Each area is an allocation of its own, so only the largest can be past the device's limit.
      device_.fail_for_memory(std::max({bytes.upload, bytes.scratch, bytes.download}));
    }
  }
}

/// Guesses that the samples to come are like this one, and settles for less if memory is short.
std::shared_ptr<Chunk> DeviceBatch::try_open(const Footprint& bytes) const {
  const DeviceInfo& info = device_.info();
  const int64_t share = std::min(info.memory_bytes / kMemoryShare, info.max_allocation_bytes);
  const auto copied = std::max<int64_t>({bytes.upload, bytes.download, 1});
  const int64_t samples = std::min(samples_left_, kMostCopied / copied);
  const auto room = [&](int64_t one, int64_t most) {
    if (samples <= 1 || one > most) return one;
    // Powers of two, so that the pool has few sizes to keep.
    const auto all = static_cast<uint64_t>(std::max(2 * one * samples, kLeastShared));
    return std::max(one, std::min({static_cast<int64_t>(std::bit_ceil(all)), most, share}));
  };
  Footprint capacity{bytes.upload > 0 ? room(bytes.upload, kMostCopied) : 0,
                     room(bytes.scratch, kMostScratch),
                     bytes.download > 0 ? room(bytes.download, kMostCopied) : 0};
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
  unlocked(lock, [&] { chunk->complete(trace_); });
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
