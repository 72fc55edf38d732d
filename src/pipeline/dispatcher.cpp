#include "pipeline/dispatcher.h"

#include "core/fail.h"
#include "core/isa.h"
#include "core/threads.h"
#include "device/registry.h"
#include "device/transfer.h"
#include "exec/batches.h"
#include "exec/strips.h"
#include "exec/whole.h"
#include "pipeline/planner.h"
#include "stages/copy/copy.h"

namespace pixlane {
namespace detail {

namespace {

void check_aligned(const ImageView& view) {
  if (view.memory != nullptr && !is_native(view)) {
    fail("an image on {} must be aligned and in this machine's byte order",
         name_of(device_of(view)));
  }
}

}  // namespace

Dispatcher::Dispatcher(Device* device, int threads, int64_t samples, Trace* trace)
    : threads_(threads),
      device_(device),
      batch_(device != nullptr
                 ? std::make_unique<DeviceBatch>(*device, samples, usable_threads(threads), trace)
                 : nullptr) {}

Dispatcher::~Dispatcher() = default;

void Dispatcher::run(Chain chain, Input input, MutableImageView out, RecordedJobs* record) {
  const auto is_elsewhere = [&](const ImageView& view) {
    check_aligned(view);
    return view.memory != nullptr && device_of(view) != device_;
  };
  Image fetched;
  if (const auto* pixels = std::get_if<ImageView>(&input);
      pixels != nullptr && is_elsewhere(*pixels)) {
    fetched = copy_to(nullptr, *pixels);
    input = fetched.view();
  }
  if (batch_ && chain.is_kept_on_host()) {
    fetched = Image(chain.shape());
    Dispatcher(nullptr, threads_).run(std::move(chain), input, fetched.mutable_view());
    chain = Chain(fetched.shape());
    input = fetched.view();
  }
  const MutableImageView destination = out;
  Image in_transit;
  if (is_elsewhere(out)) {
    in_transit = Image(out.shape);
    out = in_transit.mutable_view();
  }

  if (batch_) {
    batch_->add(plan_fused(std::move(chain), DeviceBatch::input_as_seen(input),
                           DeviceBatch::output_as_seen(out)),
                input, out, record);
  } else if (kernel_form() == KernelForm::kReference) {
    run_whole(plan_unfused(std::move(chain)), input, out);
  } else {
    run_strips(plan_fused(std::move(chain), input, out), input, out, threads_);
  }
  if (in_transit.empty()) return;
  const std::scoped_lock lock(mutex_);
  in_transit_.emplace_back(std::move(in_transit), destination);
}

void Dispatcher::run(const RecordedJobs& jobs, const ImageView& in, const MutableImageView& out) {
  batch_->add(jobs, in, out);
}

void Dispatcher::run(const Kernels& kernels, Kernels::Inputs inputs,
                     const MutableImageView& out) const {
  std::vector<Image> copies;
  std::vector<Memory> used;
  const auto place = [&]<class View>(View view, bool is_read) {
    check_aligned(view);
    if (device_of(view) != device_ || (device_ != nullptr && !is_packed(view))) {
      copies.push_back(is_read ? copy_to(device_, view) : new_image(view.shape, device_));
      view = copies.back().mutable_view();
    }
    if (device_ != nullptr) used.push_back(view.memory->shared_from_this());
    return view;
  };
  std::vector<ImageView> placed;
  for (const ImageView& input : inputs) placed.push_back(place(input, true));
  const MutableImageView result = place(out, false);
  if (device_ != nullptr) {
    Jobs jobs(*device_);
    kernels.encode(jobs, placed, result);
    run_jobs(*device_, std::move(jobs), std::move(used));
  } else {
    (kernel_form() == KernelForm::kReference ? kernels.reference : kernels.on_cpu)(placed, result);
  }
  if (result.data != out.data) move_pixels(result, out);
}

KernelForm Dispatcher::kernel_form() const {
  if (device_ != nullptr) return KernelForm::kDevice;
  return active_isa() == Isa::kReference ? KernelForm::kReference : KernelForm::kCpu;
}

std::vector<DeviceDecoding> Dispatcher::finish() {
  std::vector<DeviceDecoding> decodings;
  if (batch_) decodings = batch_->finish();
  for (const auto& [result, destination] : in_transit_) move_pixels(result, destination);
  in_transit_.clear();
  return decodings;
}

bool Dispatcher::make_room() { return batch_ && batch_->make_room(); }

void move_pixels(const ImageView& from, const MutableImageView& to) {
  Device* const device = device_of(from.memory != nullptr ? from : ImageView(to));
  if (device == nullptr) {
    copy_pixels(from, to);
  } else if (is_contiguous(from) && is_contiguous(to) && from.strides == to.strides) {
    copy_bytes(from, to, from.shape.bytes());
  } else {
    Dispatcher dispatcher(device, 0);
    dispatcher.run(Chain(from.shape), from, to);
    dispatcher.finish();
  }
}

Image copy_to(Device* device, const ImageView& image) {
  Image copy = new_image(image.shape, device);
  move_pixels(image, copy.mutable_view());
  return copy;
}

}  // namespace detail

Image to_device(const ImageView& image, std::string_view device) {
  detail::check_pixels_exist(image);
  return detail::copy_to(detail::find_device(device), image);
}

}  // namespace pixlane
