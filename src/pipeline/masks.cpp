#include "pipeline/masks.h"

#include "core/fail.h"
#include "ops/effect.h"
#include "ops/registry.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {
namespace {

/// One channel, as pixels of a type that every stage moves.
template <class Byte>
BasicImageView<Byte> as_plain_pixels(const BasicImageView<Byte>& masks, int64_t channel) {
  BasicImageView<Byte> plane = plane_of(masks, static_cast<int>(channel));
  const int64_t bytes = size_of(plane.shape.dtype);
  plane.shape.dtype = bytes > kKernelChannels ? DType::kUint16 : DType::kUint8;
  plane.strides.channel_bytes = size_of(plane.shape.dtype);
  plane.shape.channels = static_cast<int>(bytes / plane.strides.channel_bytes);
  plane.shape.layout = Layout::kHwc;
  return plane;
}

void check_mask_size(const Shape& mask, const Size& image) {
  if (mask.height == image.height && mask.width == image.width) return;
  fail("the mask is {}x{}, but its image is {}x{}", mask.height, mask.width, image.height,
       image.width);
}

void move_mask_file(const TargetTracker& tracker, const SampleSource& file, const Decode& reading,
                    Dispatcher& dispatcher, MaskDestination destination) {
  const Step decode =
      Decode{.mode = Mode::kIndex, .orient = reading.orient, .max_pixels = reading.max_pixels};
  PreparedSample mask({&decode, 1}, {file});
  check_mask_size(mask.result().shape, tracker.source());
  tracker.replay(mask.chain(), mask.result().shape.dtype, 0);
  const MutableImageView out = destination(mask.chain().shape());
  dispatcher.run(std::move(mask.chain()), mask.input(), out);
}

}  // namespace

bool only_moves_pixels(std::span<const Step> steps) {
  const auto erases = [](const Step& step) { return step.get_if<Erase>() != nullptr; };
  return kind_of_effect(steps) == Effect::Kind::kMoves && !any_step(steps, erases);
}

void move_masks(const TargetTracker& tracker, const ImageView& masks,
                const std::vector<int64_t>* kept, Dispatcher& dispatcher,
                MaskDestination destination) {
  const DType dtype = masks.shape.dtype;
  if (!is_image_type(dtype) && !is_only_for_masks(dtype)) {
    fail("the mask is {}; it must be of an integer type, bool or float32", word(dtype));
  }
  if (masks.byte_swapped) fail("the mask must be in this machine's byte order");
  check_mask_size(masks.shape, tracker.source());
  if (masks.shape.channels != 0) check_pixels_exist(masks);
  const auto count = static_cast<int>(kept != nullptr ? std::ssize(*kept) : masks.shape.channels);
  const MutableImageView out =
      destination({tracker.size().height, tracker.size().width, count, dtype, masks.shape.layout});
  for (int c = 0; c < count; ++c) {
    const ImageView in = as_plain_pixels(masks, kept != nullptr ? (*kept)[c] : c);
    Chain chain(in.shape);
    tracker.replay(chain, dtype, c);
    dispatcher.run(std::move(chain), in, as_plain_pixels(out, c));
  }
}

void move_masks(const TargetTracker& tracker, const Targets& targets, const MovedTargets& moved,
                const Decode& reading, Dispatcher& dispatcher, MaskDestination destination) {
  if (!targets.masks) return;
  const SampleSource source = sample_source(*targets.masks);
  if (const auto* masks = std::get_if<ImageView>(&source)) {
    const bool is_one_for_each_box = masks->shape.layout == Layout::kChw && targets.boxes &&
                                     std::ssize(*targets.boxes) == masks->shape.channels;
    move_masks(tracker, *masks, is_one_for_each_box ? &moved.kept : nullptr, dispatcher,
               destination);
    return;
  }
  try {
    move_mask_file(tracker, source, reading, dispatcher, destination);
  } catch (const Error&) {
    const auto* file = std::get_if<StoredFile>(&source);
    rethrow_about(file != nullptr ? file->name.native() : "the mask's bytes");
  }
}

}  // namespace pixlane::detail
