// Jobs that move pixels on a device.
#pragma once

#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "core/views.h"
#include "device/launches.h"
#include "stages/copy/copy_job.h"

namespace pixlane::detail {

/// Copies between native views of the same values, with any strides. They must not overlap.
void add_copy(Jobs& jobs, const ImageView& in, const ImageView& out);

/// A job for gather.cl. It starts as a plain copy into the packed view `out`.
struct Gather {
  Gather(const ImageView& from, const ImageView& to);
  void add_to(Jobs& jobs) const;

  ImageView in;
  ImageView out;
  GatherJob job{};
  Table columns;
  Table rows;
};

/// Gathers for any number of channels. A kernel fills only packed pixels, so wider ones are
/// gathered into scratch a group of channels at a time, and then copied into place.
class Gathers {
 public:
  /// The scratch for gathering all of a stage's output, in any parts.
  static int64_t scratch_bytes(const Shape& output) {
    return output.channels > kKernelChannels ? output.bytes() : 0;
  }

  Gathers(Jobs& jobs, const ImageView& scratch) : jobs_(jobs), scratch_(scratch) {}

  /// Calls `adapt(gather, first)` for each group of channels, where `first` is the group's first.
  void add(const ImageView& in, const ImageView& out, FunctionRef<void(Gather&, int)> adapt);
  /// Adds the copies, in a phase of their own.
  void finish();

 private:
  Jobs& jobs_;
  ImageView scratch_;
  std::vector<std::pair<ImageView, ImageView>> copies_;
};

}  // namespace pixlane::detail
