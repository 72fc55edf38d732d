#include "pipeline/loader/file_cache.h"

#include <algorithm>

#include "device/device.h"
#include "device/transfer.h"
#include "stages/jpeg/device_jpeg.h"

namespace pixlane::detail {

const ResidentJpeg* FileCache::add(int64_t index, const SampleSource& source, Device& device) try {
  if (left_ == 0 || is_tried_[index].exchange(true)) return nullptr;
  const auto* stored = std::get_if<StoredFile>(&source);
  const ImageFile file =
      stored != nullptr ? ImageFile(*stored, {}) : ImageFile(std::get<ByteSpan>(source), {});
  const jpeg::Picture* picture = file.decoder().ordinary_jpeg();
  if (!DeviceJpeg::takes(picture)) return nullptr;
  const ByteSpan scan = picture->scans[0].data;
  ResidentJpeg* const entry = take_room(std::ssize(scan), std::ssize(picture->header), device);
  if (entry == nullptr) return nullptr;
  entry->header = std::string(as_text(picture->header)) += jpeg::kEndMarker;
  copy_bytes({scan.data(), entry->scan.shape}, entry->scan, std::ssize(scan), 1);
  slots_[index] = entry;
  return entry;
} catch (const DecodeError&) {
  return nullptr;  // The file is reported as it would be with no cache.
}

ResidentJpeg* FileCache::take_room(int64_t scan_bytes, int64_t header_bytes, Device& device) {
  // An OpenCL launch reads one buffer, so there should be few.
  constexpr int64_t kSlabBytes = int64_t{256} << 20;
  const std::scoped_lock lock(mutex_);
  if (left_ < scan_bytes + header_bytes) {
    left_ = 0;  // Looking for a smaller file would open each of the others twice.
    return nullptr;
  }
  if (slab_bytes_ - used_bytes_ < scan_bytes || &slabs_.back()->device() != &device) {
    left_ -= std::min<int64_t>(slab_bytes_ - used_bytes_, left_);
    const int64_t bytes = std::min({kSlabBytes, left_.load(), device.info().max_allocation_bytes});
    Memory slab = bytes >= scan_bytes ? device.try_allocate(bytes) : nullptr;
    if (!slab) {
      left_ = 0;
      return nullptr;
    }
    slabs_.push_back(std::move(slab));
    slab_bytes_ = bytes;
    used_bytes_ = 0;
  }
  left_ -= std::min<int64_t>(scan_bytes + header_bytes, left_);
  const int64_t offset = std::exchange(used_bytes_, used_bytes_ + scan_bytes);
  entries_.push_back(std::make_unique<ResidentJpeg>());
  entries_.back()->scan = slabs_.back()->view({1, scan_bytes}, offset);
  return entries_.back().get();
}

}  // namespace pixlane::detail
