// Choosing the planner and the executor for a call's samples, and bringing pixels to them.
#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/trace.h"
#include "exec/plan.h"
#include "ops/chain.h"

namespace pixlane::detail {

class Device;
class DeviceBatch;

class Dispatcher {
 public:
  /// `device` is null for the CPU. `samples` is how many are expected.
  Dispatcher(Device* device, int threads, int64_t samples = 1, Trace* trace = nullptr);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  /// Any thread may call this. Each side may be on the host or on any device. `out` may not be
  /// complete until `finish` has returned.
  void run(Chain chain, Input input, MutableImageView out);
  /// For samples that have one shape and one chain, and stay on the device; see `DeviceBatch`.
  void keep_models();
  bool repeat(const ImageView& in, const MutableImageView& out);
  void finish();
  /// Frees some of the memory that work under way holds on the device. Returns false if it has
  /// none.
  bool make_room();

 private:
  int threads_;
  Device* device_;
  std::unique_ptr<DeviceBatch> batch_;
  std::mutex mutex_;
  /// Results on the host, and where on another device they belong.
  std::vector<std::pair<Image, MutableImageView>> in_transit_;
};

/// Throws if `view` is on a device, and not native.
void check_aligned(const ImageView& view);

/// Copies pixels between views with any strides, wherever each is.
void move_pixels(const ImageView& from, const MutableImageView& to);

/// A contiguous copy on `device`, or on the host if that is null.
Image copy_to(Device* device, const ImageView& image);

}  // namespace pixlane::detail
