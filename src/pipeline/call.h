// Calls that have one sample: a pipeline's, an operator's function and `read`.
#pragma once

#include "core/random.h"
#include "pixlane/files.h"
#include "pixlane/step.h"

namespace pixlane::detail {

class Device;

struct Call {
  std::span<const Step> steps;  ///< They have been checked.
  const Source& source;
  Device* device;  ///< Where the steps run. Null is the CPU.
  RandomKey key{};
  int threads = 0;

  /// Returns a new image on `home`.
  [[nodiscard]] Image run(Device* home) const;
  void run(const MutableImageView& out) const;
};

/// Checks one step, and runs it on `device` or, if that is empty, where the source is. A new result
/// lives where the source does.
Image run_step(const Step& step, const Source& source, std::string_view device);
void run_step(const Step& step, const Source& source, std::string_view device,
              const MutableImageView& out);

}  // namespace pixlane::detail
