#include "pixlane/ops/serving.h"

#include <algorithm>
#include <set>

#include "core/numbers.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/size_rules.h"
#include "pixlane/ops/geometry.h"
#include "stages/copy/patches.h"
#include "stages/point/point.h"

namespace pixlane {

using namespace detail;

namespace {

enum RuleParameter : uint8_t {
  kSide = 1,
  kBox = 2,
  kMultiple = 4,
  kMinSize = 8,
  kMaxSize = 16,
  kMinPixels = 32,
  kMaxPixels = 64,
  kFrames = 128,
};

unsigned parameters_of(SizeRule rule) {
  switch (rule) {
    case SizeRule::kWithin:
    case SizeRule::kPixtral:
    case SizeRule::kDpt:
    case SizeRule::kDptStretch: return kBox | kMultiple;
    case SizeRule::kDetr:
    case SizeRule::kYolos:
    case SizeRule::kVilt: return kSide | kMultiple | kMaxSize;
    case SizeRule::kPaddle: return kSide | kMultiple;
    case SizeRule::kSam:
    case SizeRule::kTvp: return kSide;
    case SizeRule::kJanus:
    case SizeRule::kIdefics2: return kSide | kMinSize;
    case SizeRule::kIdefics3: return kSide | kMultiple | kMaxPixels;
    case SizeRule::kDonut: return kBox;
    case SizeRule::kGlpn: return kMultiple;
    case SizeRule::kSiglip2:
    case SizeRule::kGemma4: return kMultiple | kMaxPixels;
    case SizeRule::kQwen2Vl:
    case SizeRule::kGlm4v:
    case SizeRule::kPaddleOcr:
    case SizeRule::kOvis: break;
  }
  return kMultiple | kMinPixels | kMaxPixels | kFrames;
}

Resize resize_of(const ResizeByRule& op, const Size& size) {
  return {.size = size, .filter = op.filter, .compat = op.compat, .antialias = op.antialias};
}

}  // namespace

void ResizeByRule::check() const {
  const unsigned taken = parameters_of(rule);
  const auto check_given = [&](std::string_view name, bool is_given, unsigned parameter,
                               bool is_needed = false) {
    const bool is_taken = (taken & parameter) != 0;
    if (is_given && !is_taken) fail("rule '{}' takes no {}", word(rule), name);
    if (!is_given && is_taken && is_needed) fail("rule '{}' needs {}", word(rule), name);
  };
  check_given("size", size.has_value(), kSide | kBox, true);
  check_given("multiple", multiple.height != 1 || multiple.width != 1, kMultiple);
  check_given("min_size", min_size.has_value(), kMinSize);
  check_given("max_size", max_size.has_value(), kMaxSize);
  check_given("min_pixels", min_pixels.has_value(), kMinPixels);
  check_given("max_pixels", max_pixels.has_value(), kMaxPixels,
              rule == SizeRule::kSiglip2 || rule == SizeRule::kGemma4);
  check_given("frames", frames != 1, kFrames);
  resize_of(*this, size.value_or(Size(1))).check();
  if ((taken & kSide) != 0 && size && size->height != size->width) {
    fail("rule '{}' takes one number as size", word(rule));
  }
  if ((taken & kMaxPixels) != 0 && multiple.height != multiple.width) {
    fail("rule '{}' takes one number as multiple", word(rule));
  }
  if (rule == SizeRule::kIdefics3 && size) check_count("size", size->height, 1, 1 << 16);
  check_pixels("multiple", multiple.height, 1);
  check_pixels("multiple", multiple.width, 1);
  check_pixels("min_size", min_size.value_or(0), 0);
  check_pixels("max_size", max_size.value_or(1), 1);
  check_count("min_pixels", min_pixels.value_or(0), 0, int64_t{1} << 48);
  check_count("max_pixels", max_pixels.value_or(1), 1, int64_t{1} << 48);
  check_count("frames", frames, 1, 64);
}

void ResizeByRule::lower(Chain& chain) const {
  const Shape input = chain.shape();
  const Size target = size_by_rule(*this, {input.height, input.width});
  if (target.height < 1 || target.width < 1) {
    fail("an image of {}x{} is too narrow: it would become {}x{}", input.height, input.width,
         target.height, target.width);
  }
  resize_of(*this, target).lower(chain);
}

void CenterCropShare::check() const {
  for (const double each : share.values) check_between("share", each, 0, 1);
}

void CenterCropShare::lower(Chain& chain) const {
  const auto side = static_cast<double>(std::min(chain.shape().height, chain.shape().width));
  const Size size(static_cast<int64_t>(share.values.front() * side),
                  static_cast<int64_t>(share.values.back() * side));
  if (size.height < 1 || size.width < 1) fail("a short side of {} would leave nothing", side);
  CenterCrop{size, Rounding::kFloor}.lower(chain);
}

void PadToMultiple::check() const {
  check_pixels("multiple", multiple, 1);
  check_pixels("at_least", at_least, 0);
}

void PadToMultiple::lower(Chain& chain) const {
  const Shape input = chain.shape();
  const auto added_to = [&](int64_t side) {
    const int64_t least = square ? std::max(input.height, input.width) : side;
    return round_up(least + at_least, multiple) - side;
  };
  const int64_t rows = added_to(input.height);
  const int64_t columns = added_to(input.width);
  if (rows == 0 && columns == 0) return;
  const int64_t top = center ? rows / 2 : 0;
  const int64_t left = center ? columns / 2 : 0;
  Pad{top, rows - top, left, columns - left, border, fill}.lower(chain);
}

void SwapRedBlue::lower(Chain& chain) {
  const Shape input = chain.shape();
  if (input.channels != 3 && input.channels != 4) {
    fail("the image has {} channels; it must be RGB or RGBA", input.channels);
  }
  chain.add<ChannelStage>(input, input, ChannelStage::Sources{2, 1, 0, 3});
}

void Patches::check() const {
  check_count("size", size, 1, 1024);
  check_count("merge", merge, 1, 1024);
  check_count("frames", frames, 1, 64);
}

void Patches::lower(Chain& chain) const {
  const Shape input = chain.shape();
  if (input.height % (size * merge) != 0 || input.width % (size * merge) != 0) {
    fail("the image is {}x{}; its sides must be multiples of {}", input.height, input.width,
         size * merge);
  }
  chain.add<PatchStage>(input, size, order == PatchOrder::kBlocks ? merge : 1, frames);
  chain.set_grid({input.height / size, input.width / size});
}

void Outputs::check() const {
  if (pixels.empty()) fail("pixels must have a name");
  std::set<std::string_view> names;
  for (const std::string* name : {&pixels, &mask, &original_size, &size, &grid, &frame_grid,
                                  &positions, &count, &crops, &merge}) {
    if (!name->empty() && !names.insert(*name).second) fail("two outputs are named '{}'", *name);
  }
  if (pad_size) check_size(*pad_size);
  check_pixels("pad_patches", pad_patches.value_or(1), 1);
  if (concatenate && pad_patches) fail("patches that are concatenated take no pad_patches");
  check_count("max_bytes", max_bytes, 1, int64_t{1} << 40);
}

}  // namespace pixlane
