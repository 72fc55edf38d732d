#include "exec/chunk.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/clock.h"
#include "stages/copy/copy.h"
#include "stages/jpeg/device_jpeg.h"

namespace pixlane::detail {
namespace {

/// Bounds the control buffer, and the time for which the device waits on the host's planning.
constexpr int64_t kMostSamples = 1024;

/// Room for jobs and tables that is taken at the start, so that a chunk which fills the device's
/// memory can still be submitted. One that needs more takes more, or else goes in parts.
constexpr int64_t kControlBytes = int64_t{256} << 10;

std::string size_text(int64_t bytes) { return fmt::format("{} bytes", bytes); }

}  // namespace

std::shared_ptr<Chunk> Chunk::try_open(Device& device, const Footprint& capacity) {
  auto chunk = std::make_shared<Chunk>(device, capacity);
  const auto take = [&](Memory& memory, int64_t bytes, bool pinned) {
    if (bytes > 0) memory = device.try_allocate(bytes, pinned);
    return bytes == 0 || memory != nullptr;
  };
  // OpenCL does not let two queues use one buffer at once, so each area is a block of its own.
  const bool fits = take(chunk->control_, kControlBytes, false) &&
                    take(chunk->scratch_, capacity.scratch, false) &&
                    take(chunk->upload_, capacity.upload, false) &&
                    take(chunk->download_, capacity.download, false) &&
                    take(chunk->pinned_upload_, capacity.upload, true) &&
                    take(chunk->pinned_download_, capacity.download, true);
  if (!fits) return nullptr;
  return chunk;
}

std::optional<Footprint> Chunk::reserve(const Footprint& bytes) {
  const Footprint end{used_.upload + bytes.upload, used_.scratch + bytes.scratch,
                      used_.download + bytes.download};
  if (samples_ == kMostSamples || end.upload > capacity_.upload ||
      end.scratch > capacity_.scratch || end.download > capacity_.download) {
    return std::nullopt;
  }
  ++samples_;
  return std::exchange(used_, end);
}

void Chunk::add(Entry entry) {
  jobs_.push_back(std::move(entry.jobs));
  for (Memory& image : entry.images) {
    // A stack of inputs or of results is the same block for every sample.
    const auto recent = std::span(images_).last(std::min<size_t>(images_.size(), 2));
    if (std::ranges::count(recent, image) == 0) images_.push_back(std::move(image));
  }
  deliveries_.insert(deliveries_.end(), entry.deliveries.begin(), entry.deliveries.end());
  encoded_bytes_ += entry.encoded_bytes;
  if (entry.status != nullptr) files_.emplace_back(entry.encoded_bytes, entry.status);
}

MutableImageView Chunk::upload_on_host(const Shape& shape, const Footprint& at) const {
  return {pinned_upload_->data() + at.upload, shape};
}

ImageView Chunk::upload_on_device(const Shape& shape, const Footprint& at) const {
  return upload_->view(shape, at.upload);
}

ImageView Chunk::scratch(const Footprint& at) const {
  return scratch_ ? scratch_->view({}, at.scratch) : MutableImageView();
}

ImageView Chunk::download_on_device(const Shape& shape, const Footprint& at) const {
  return download_->view(shape, at.download);
}

void Chunk::submit(Timeline& timeline) {
  if (jobs_.empty()) return;
  submit_part(timeline, jobs_);
  submitted_at_ = std::chrono::steady_clock::now();
  must_wait_ = !deliveries_.empty() || std::ranges::any_of(images_, [](const Memory& image) {
    return image->sharing() != Sharing::kPrivate;
  });
  jobs_.clear();
  images_.clear();
  control_ = pinned_upload_ = upload_ = scratch_ = download_ = nullptr;
}

void Chunk::submit_part(Timeline& timeline, std::span<const Jobs> part) {
  const Launches launches(part);
  const int64_t bytes = launches.control_bytes();
  if (bytes > control_->block().bytes) {
    Memory larger = part.size() > 1 ? device_.try_allocate(bytes) : device_.allocate(bytes);
    if (!larger) {
      submit_part(timeline, part.first(part.size() / 2));
      device_.wait(done_);  // The other half needs the same control buffer.
      submit_part(timeline, part.subspan(part.size() / 2));
      return;
    }
    control_ = std::move(larger);
  }
  const Memory pinned_control = device_.allocate(bytes, true);
  launches.write_control(pinned_control->data());

  std::vector<Memory> used = images_;
  used.insert(used.end(), {pinned_control, control_, pinned_upload_, upload_, scratch_, download_,
                           pinned_download_});
  std::erase(used, nullptr);
  done_ = device_.submit(std::move(used), [&](Driver& driver) {
    return enqueue(driver, timeline, part, launches, *pinned_control);
  });
}

Stream Chunk::enqueue(Driver& driver, Timeline& timeline, std::span<const Jobs> part,
                      const Launches& launches, const DeviceMemory& pinned_control) {
  const int64_t control_bytes = launches.control_bytes();
  const int64_t pixel_bytes = &part.front() == &jobs_.front() ? used_.upload : 0;
  timeline.add(
      driver, Stream::kUpload, "upload", [&] { return size_text(pixel_bytes + control_bytes); },
      [&] {
        driver.upload(Stream::kUpload, pinned_control.data(), control_->address(), control_bytes);
        if (pixel_bytes == 0) return;
        driver.upload(Stream::kUpload, pinned_upload_->data(), upload_->address(), pixel_bytes);
      });

  driver.follow(Stream::kCompute, driver.record(Stream::kUpload, false));
  if (encoded_bytes_ > 0 && !compute_began_) compute_began_ = driver.record(Stream::kCompute, true);
  for (const Launches::Launch& launch : launches.all()) {
    timeline.add(
        driver, Stream::kCompute, launch.variant.family->entry,
        [&] {
          return fmt::format("{}: {} jobs in {} groups", launch.variant.name(), launch.jobs,
                             launch.groups);
        },
        [&] { Launches::enqueue(launch, *control_, driver); });
  }
  if (deliveries_.empty() || &part.back() != &jobs_.back()) return Stream::kCompute;

  compute_ended_ = driver.record(Stream::kCompute, encoded_bytes_ > 0);
  driver.follow(Stream::kDownload, compute_ended_);
  timeline.add(
      driver, Stream::kDownload, "download", [&] { return size_text(used_.download); },
      [&] {
        driver.download(Stream::kDownload, download_->address(), pinned_download_->data(),
                        used_.download);
      });
  return Stream::kDownload;
}

void Chunk::complete(Trace* trace) {
  traced(trace, "wait", "", [&] { device_.wait(done_); });
  traced(trace, "deliver", "", [&] {
    for (const auto& [download, destination] : deliveries_) {
      copy_pixels({pinned_download_->data() + download, destination.shape}, destination);
    }
  });
  pinned_download_ = nullptr;
}

int64_t Chunk::decoded_bytes() const {
  int64_t all = 0;
  for (const auto& [bytes, status] : files_) all += is_decoded(*status) ? bytes : 0;
  return all;
}

double Chunk::compute_seconds() const {
  return device_.seconds_between(compute_began_, compute_ended_)
      .value_or(seconds_since(submitted_at_));
}

}  // namespace pixlane::detail
