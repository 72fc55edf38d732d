// Jobs that move pixels on a device.
#pragma once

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

}  // namespace pixlane::detail
