#include "schedule/costs.h"

#include "core/numbers.h"
#include "stages/adjust/adjust.h"
#include "stages/convolve/box.h"
#include "stages/convolve/convolve.h"
#include "stages/convolve/float_box.h"
#include "stages/copy/copy.h"
#include "stages/copy/erase.h"
#include "stages/copy/pad.h"
#include "stages/point/point.h"
#include "stages/resample/resample.h"
#include "stages/warp/warp.h"

namespace pixlane::sim {

using namespace detail;

namespace {

template <class... Kinds>
bool is_one_of(const Stage& stage) {
  return ((dynamic_cast<const Kinds*>(&stage) != nullptr) || ...);
}

int64_t pixels_of(const Shape& shape) { return shape.height * shape.width; }

}  // namespace

std::optional<Cycle> cycles_of(const Stage& stage, const Shape& in, const Shape& out,
                               const StepFacts& facts, const VectorSpec& spec) {
  const auto copy = [&](int64_t bytes) {
    return spec.startup_cycles + divide_up(bytes, spec.bytes_per_cycle);
  };
  // Arithmetic is in lanes of four bytes.
  const auto arithmetic = [&](int64_t instructions, int64_t values) {
    return instructions * copy(4 * values);
  };
  const auto gather = [&](int64_t pixels) {
    return spec.startup_cycles + divide_up(pixels, spec.gathers_per_cycle);
  };
  const int64_t pixels = pixels_of(out);
  const int64_t values = pixels * out.channels;
  const Cycle converting = arithmetic(1, pixels_of(in) * in.channels) + arithmetic(1, values);

  if (is_one_of<CopyStage, PadStage, EraseStage, ChannelStage>(stage)) return copy(out.bytes());
  if (is_one_of<NearestStage>(stage)) return gather(pixels);
  if (is_one_of<GrayStage>(stage)) return converting + arithmetic(3, pixels);
  if (is_one_of<TensorStage, AlphaStage>(stage)) return converting + arithmetic(2, values);
  if (const auto* const adjust = dynamic_cast<const AdjustStage*>(&stage)) {
    if (!facts.only_surveys) {
      return converting + arithmetic(3 * std::ssize(adjust->steps()), values);
    }
    // It converts one way, adjusts, and sums the grays.
    return arithmetic(1 + 3 * std::ssize(adjust->before_contrast()), values) +
           arithmetic(4, pixels);
  }
  if (is_one_of<ResampleStage>(stage)) {
    return converting + arithmetic(facts.taps[1], in.height * out.width * out.channels) +
           arithmetic(facts.taps[0], values);
  }
  if (is_one_of<ConvolveStage, BoxStage, FloatBoxStage>(stage)) {
    const Window& window = dynamic_cast<const WindowStage&>(stage).window();
    const int64_t height = window.height;
    return converting +
           arithmetic(facts.is_separable ? height + window.width : height * window.width, values);
  }
  const auto* const warp = dynamic_cast<const WarpStage*>(&stage);
  if (warp == nullptr) return std::nullopt;
  const int64_t taps = int64_t{warp->request().taps()} * warp->request().taps();
  const Cycle blending = taps > 1 ? arithmetic(2 * taps + 1, values) : 0;
  return arithmetic(warp->request().is_affine ? 6 : 12, pixels) + gather(taps * pixels) + blending;
}

}  // namespace pixlane::sim
