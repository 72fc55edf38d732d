// The host's side of sink.cl.
#pragma once

#include "core/views.h"
#include "device/launches.h"
#include "stages/sink_job.h"

namespace pixlane::detail {

/// What a stage does to each value, if that is little enough for the stage before to do as it
/// stores its own results.
struct Store {
  Sink sink{};
  Table table{};

  static Store unchanged(DType dtype) {
    Store store;
    store.sink.from_bytes = store.sink.to_bytes = static_cast<int32_t>(size_of(dtype));
    return store;
  }

  /// Whether a store can write this view.
  static bool suits(const ImageView& out) { return is_packed(out) || is_planar(out); }

  /// The sink of a job that fills `out`.
  [[nodiscard]] Sink sink_for(const ImageView& out, const Jobs& jobs) const {
    if (sink.conversion == kStoreByFormula) {
      jobs.require_exact_floats("a tensor of a uint16 or float32 image");
    }
    Sink placed = sink;
    placed.plane_bytes = is_packed(out) ? 0 : out.strides.channel_bytes;
    return placed;
  }
};

}  // namespace pixlane::detail
