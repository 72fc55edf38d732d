// What a list of steps says about its results that an image file can record.
#pragma once

#include "pixlane/files.h"

namespace pixlane::detail {

/// An operator that adds to this has a member `annotate`.
struct Annotation {
  std::optional<double> dpi;
  /// If either of these is set, every pixel is one of these levels or colours.
  std::optional<int64_t> levels;
  Colours palette;

  void forget_palette() {
    levels.reset();
    palette.entries.clear();
  }
  /// Forgets the levels and the palette unless `fill` is one of them.
  void note_fill(const PerChannel& fill);
};

}  // namespace pixlane::detail
