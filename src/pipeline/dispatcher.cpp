#include "pipeline/dispatcher.h"

#include "core/fail.h"
#include "core/isa.h"
#include "device/registry.h"
#include "device/transfer.h"
#include "exec/batches.h"
#include "exec/strips.h"
#include "exec/whole.h"
#include "pipeline/planner.h"
#include "stages/copy/copy.h"

namespace pixlane {
namespace detail {

void check_aligned(const ImageView& view) {
  if (view.memory != nullptr && !is_native(view)) {
    fail("an image on {} must be aligned and in this machine's byte order",
         name_of(device_of(view)));
  }
}

Dispatcher::Dispatcher(Device* device, int threads, int64_t samples, Trace* trace)
    : threads_(threads),
      device_(device),
      batch_(device != nullptr ? std::make_unique<DeviceBatch>(*device, samples, trace) : nullptr) {
}

Dispatcher::~Dispatcher() = default;

void Dispatcher::run(Chain chain, Input input, MutableImageView out) {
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
  const MutableImageView destination = out;
  Image in_transit;
  if (is_elsewhere(out)) {
    in_transit = Image(out.shape);
    out = in_transit.mutable_view();
  }

  if (batch_) {
    batch_->add(plan_fused(std::move(chain), DeviceBatch::input_as_seen(input),
                           DeviceBatch::output_as_seen(out)),
                input, out);
  } else if (active_isa() == Isa::kReference) {
    run_whole(plan_unfused(std::move(chain)), input, out);
  } else {
    run_strips(plan_fused(std::move(chain), input, out), input, out, threads_);
  }
  if (in_transit.empty()) return;
  const std::scoped_lock lock(mutex_);
  in_transit_.emplace_back(std::move(in_transit), destination);
}

void Dispatcher::keep_models() { batch_->keep_models(); }

bool Dispatcher::repeat(const ImageView& in, const MutableImageView& out) {
  return is_native(in) && batch_->repeat(in, out);
}

void Dispatcher::finish() {
  if (batch_) batch_->finish();
  for (const auto& [result, destination] : in_transit_) move_pixels(result, destination);
  in_transit_.clear();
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
