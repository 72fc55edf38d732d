// Choosing the planner and the executor for a call's samples, and bringing pixels to them.
#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "core/trace.h"
#include "exec/plan.h"
#include "ops/chain.h"

namespace pixlane::detail {

class Device;
class DeviceBatch;

struct RecordedJobs;

/// The three forms of work that takes several arrays, and so is no stage. Each form is given the
/// inputs and then the output, all on its own device.
struct Kernels {
  using Inputs = std::span<const ImageView>;
  FunctionRef<void(Inputs, const MutableImageView&)> reference;
  FunctionRef<void(Inputs, const MutableImageView&)> on_cpu;
  FunctionRef<void(Jobs&, Inputs, const MutableImageView&)> encode;
};

enum class KernelForm : uint8_t { kReference, kCpu, kDevice };

class Dispatcher {
 public:
  /// `device` is null for the CPU. `samples` is how many are expected.
  Dispatcher(Device* device, int threads, int64_t samples = 1, Trace* trace = nullptr);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  /// Any thread may call this. Each side may be on the host or on any device. `out` may not be
  /// complete until `finish` has returned.
  /// `record` is as for `DeviceBatch::add`.
  void run(Chain chain, Input input, MutableImageView out, RecordedJobs* record = nullptr);
  void run(const RecordedJobs& jobs, const ImageView& in, const MutableImageView& out);
  /// Brings the arrays to the device, runs the kernels there, and brings the output back.
  void run(const Kernels& kernels, Kernels::Inputs inputs, const MutableImageView& out) const;

  [[nodiscard]] KernelForm kernel_form() const;

  /// Returns what `DeviceBatch::finish` does.
  std::vector<DeviceDecoding> finish();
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

/// Copies pixels between views with any strides, wherever each is.
void move_pixels(const ImageView& from, const MutableImageView& to);

/// A contiguous copy on `device`, or on the host if that is null.
Image copy_to(Device* device, const ImageView& image);

}  // namespace pixlane::detail
