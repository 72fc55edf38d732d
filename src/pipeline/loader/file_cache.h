// JPEG files that are kept in a device's memory, still compressed, within a budget.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "device/memory.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

/// Like `PixelCache`, it keeps the first files that fit, for good. Threads may share it.
class FileCache {
 public:
  FileCache(int64_t samples, int64_t budget_bytes)
      : slots_(budget_bytes > 0 ? samples : 0), is_tried_(slots_.size()), left_(budget_bytes) {}

  /// Null if it is not here.
  [[nodiscard]] const ResidentJpeg* find(int64_t index) const {
    return slots_.empty() ? nullptr : slots_[index].load();
  }
  /// Returns null if there is no room, or if a device cannot decode the file. It tries each
  /// file once.
  const ResidentJpeg* add(int64_t index, const SampleSource& source, Device& device);

 private:
  /// Returns a new entry with room for its scan, or null. Its header counts against the budget too.
  ResidentJpeg* take_room(int64_t scan_bytes, int64_t header_bytes, Device& device);

  std::vector<std::atomic<const ResidentJpeg*>> slots_;
  std::vector<std::atomic<bool>> is_tried_;
  std::atomic<int64_t> left_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<ResidentJpeg>> entries_;
  std::vector<Memory> slabs_;
  int64_t slab_bytes_ = 0;  // The last slab's size, and how much of it is used.
  int64_t used_bytes_ = 0;
};

}  // namespace pixlane::detail
