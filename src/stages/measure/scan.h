// Plain and segmented prefix sums. measure_job.h gives the order in which floats are added.
#pragma once

#include <optional>

#include "stages/stage.h"

namespace pixlane::detail {

/// One prefix sum. On the host, vectors may have any strides and byte order.
struct ScanViews {
  /// A vector of the result's type, or a packed image, which is taken in reading order.
  ImageView values;
  std::optional<ImageView> heads;  ///< A vector of uint8.
  MutableImageView out;            ///< A vector.
  bool exclusive = false;
};

void scan_reference(const ScanViews& views);
void scan_on_cpu(const ScanViews& views, int threads);
/// The views have no gaps.
void add_scan(Jobs& jobs, const ScanViews& views);

/// Where a scan stands within a block. `Sum` is uint32_t, uint64_t or float.
template <class Sum>
struct ScanState {
  Sum before = 0;  ///< A head makes it 0.
  Sum within = 0;
  bool had_head = false;
};

/// Whole runs of one block, as plain arrays.
template <class Sum>
struct ScanRuns {
  const Sum* values;
  const uint8_t* heads;  ///< May be null.
  Sum* out;              ///< Null if only the state is wanted.
  int64_t count;
  bool exclusive;
  bool streams;  ///< Store past the caches. `out` is then aligned to 16 bytes.
};

/// The CPU kernel.
template <class Sum>
void scan_runs(const ScanRuns<Sum>& runs, ScanState<Sum>& state);

/// Scans an image's values. Its output is one row, so one thread makes all of it.
class ScanStage final : public Stage {
 public:
  ScanStage(const Shape& image, bool exclusive);

  [[nodiscard]] Needs needs() const override { return {.access = Access::kRandom}; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return input().bytes(); }
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& /*wanted*/) override { return Cut::of(input()); }

  bool exclusive_;
};

}  // namespace pixlane::detail
