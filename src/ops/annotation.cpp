#include "ops/annotation.h"

#include <algorithm>

#include "core/inks.h"
#include "ops/halftone.h"
#include "pixlane/operators.h"

namespace pixlane {

using namespace detail;

void Annotation::note_fill(const PerChannel& fill) {
  if (!levels) return;
  const auto is_fill = [&](int32_t ink) {
    return std::ranges::all_of(std::array<size_t, 3>{0, 1, 2}, [&](size_t c) {
      return fill.values[std::min(c, fill.values.size() - 1)] == (ink >> 8 * c & 255);
    });
  };
  if (std::ranges::none_of(Inks(*levels, palette).words, is_fill)) forget_palette();
}

void Pad::annotate(Annotation& result) const {
  if (border == Border::kConstant) result.note_fill(fill);
}

void RandomCrop::annotate(Annotation& result) const {
  const bool may_pad = pad_if_needed || !padding.values.empty();
  if (may_pad && padding_mode == PaddingMode::kConstant) result.note_fill(fill);
}

void PrintSize::annotate(Annotation& result) const {
  if (dpi) result.dpi = dpi;
}

void Halftone::annotate(Annotation& result) const {
  if (dpi) result.dpi = dpi;
  if (lines_per_inch && !result.dpi) result.dpi = kUsualDpi;
  result.levels = levels;
  result.palette = palette;
}

}  // namespace pixlane
