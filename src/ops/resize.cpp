#include <algorithm>

#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "pixlane/ops/geometry.h"
#include "stages/resample/resample.h"

namespace pixlane {

using namespace detail;

namespace {

void check_resize_sides(int64_t height, int64_t width) {
  if (std::max(height, width) > kMaxResizeSide) {
    fail<LimitError>("an image of {}x{} is too long: the longest side is {}", height, width,
                     kMaxResizeSide);
  }
}

/// As in torchvision, the long side is rounded down.
Size full_size(const Resize& op, const Shape& input) {
  if (!op.size.single) return op.size;
  const auto [least, most] = std::minmax(input.height, input.width);
  int64_t shorter = op.size.height;
  int64_t longer = shorter * most / least;
  if (op.max_size && (longer > *op.max_size || shorter == *op.max_size)) {
    shorter = shorter == *op.max_size ? shorter * least / most : *op.max_size * shorter / longer;
    shorter = std::max<int64_t>(shorter, 1);
    longer = *op.max_size;
  }
  return input.width <= input.height ? Size(longer, shorter) : Size(shorter, longer);
}

bool is_pillow(Compat compat) { return compat == Compat::kPillow || compat == Compat::kPillow12; }

/// Each of Pillow's passes rounds, so their order shows. It usually resizes the width first.
bool resizes_height_first(Compat compat, const Shape& input, const Size& target) {
  const int64_t rows_lost = input.height - target.height;
  if (!is_pillow(compat) || rows_lost <= 0 || target.width == input.width) return false;
  return compat == Compat::kPillow ? rows_lost > 2 * (input.width - target.width)
                                   : input.height > 100 * input.width;
}

}  // namespace

void Resize::check() const {
  check_size(size);
  check_resize_sides(size.height, size.width);
  if (max_size && !size.single) fail("max_size needs one number as size, but size has two");
  if (max_size) check_pixels("max_size", *max_size, size.height);
  const bool pillow_only = filter == Filter::kBox || filter == Filter::kHamming;
  if (pillow_only && !is_pillow(compat)) {
    fail("filter '{}' needs compat 'pillow', but compat is '{}'", word(filter), word(compat));
  }
  if (!antialias && (compat != Compat::kTorchvisionTensor || filter == Filter::kLanczos)) {
    fail("antialias may be false only with compat 'torchvision_tensor', and not for 'lanczos'");
  }
  if (filter == Filter::kArea && compat != Compat::kOpencv) {
    fail("filter 'area' needs compat 'opencv', but compat is '{}'; Pillow's nearest match is 'box'",
         word(compat));
  }
}

void Resize::lower(Chain& chain) const {
  declare_alpha(chain, alpha);
  const Shape input = chain.shape();
  check_resize_sides(input.height, input.width);
  const Size target = full_size(*this, input);
  check_resize_sides(target.height, target.width);
  if (target.height == input.height && target.width == input.width) return;

  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  chain.moved(
      {ratio(target.width, input.width), 0, 0, 0, ratio(target.height, input.height), 0, 0, 0, 1});

  const bool pillow = is_pillow(compat);
  if (chain.tracker()) {
    chain.tracker()->resize(target,
                            filter == Filter::kNearest ? compat : Compat::kTorchvisionTensor);
  }
  const auto request = [&](const Shape& shape, int64_t width) {
    return ResampleRequest{shape, target.height, width, filter, pillow ? Compat::kPillow : compat,
                           {},    antialias};
  };
  if (filter == Filter::kNearest) {
    chain.add<NearestStage>(request(input, target.width));
    return;
  }
  const auto resample_to = [&](int64_t width) {
    ResampleRequest all = request(chain.shape(), width);
    // Many channels are first spread into groups, which would copy even the pixels that are
    // skipped.
    if (input.channels > kKernelChannels) {
      if (auto picking = pack_input(all)) chain.add(std::move(picking));
    }
    add_for_channels(chain, [&](const Shape& shape, int /*first*/) {
      ResampleRequest group = all;
      group.input.channels = shape.channels;
      return std::make_unique<ResampleStage>(group);
    });
  };
  // The other libraries know of no alpha, so their bytes are kept unless it is asked for.
  const bool weighs = alpha.value_or(pillow && chain.channels().has_alpha);
  if (weighs) premultiply(chain, premultiplied_type(input.dtype));
  if (resizes_height_first(compat, input, target)) resample_to(input.width);
  resample_to(target.width);
  if (weighs) unpremultiply(chain, input.dtype);
  if (filter == Filter::kBicubic || filter == Filter::kLanczos) clamp_to_white(chain);
}

}  // namespace pixlane
