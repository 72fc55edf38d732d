// Decoding part of a JPEG on a device, with the CPU decoder's bytes.
#pragma once

#include <array>

#include "codecs/jpeg/coefficients.h"
#include "core/views.h"
#include "device/launches.h"
#include "stages/jpeg/jpeg_job.h"

namespace pixlane::detail {

/// Whether a status that has come back from the device vouches for the pixels.
inline bool is_decoded(const JpegStatus& status) {
  return status.has_reached_end != 0 && status.is_damaged == 0 && status.is_unsettled == 0;
}

class DeviceJpeg {
 public:
  /// Whether the kernels can decode a picture, which is null for any other kind of file.
  static bool takes(const jpeg::Picture* picture);

  /// The picture must outlive this. Its scan's own bytes are not read.
  DeviceJpeg(const jpeg::Picture& picture, int64_t stored_bytes, const Rect& needed);

  [[nodiscard]] int64_t scratch_bytes() const { return scratch_bytes_; }

  /// Adds the jobs, which must be the sample's first, and returns the needed pixels. `stored` is
  /// the scan. The jobs leave a `JpegStatus` at `status`, without which the pixels cannot be
  /// trusted.
  ImageView encode(Jobs& jobs, const ImageView& stored, const ImageView& scratch,
                   const ImageView& status) const;

 private:
  /// One component's samples in the needed MCUs.
  struct Plane {
    int64_t offset;
    Rect samples;  ///< In the whole component.
  };

  /// Returns where in the scratch memory so many further bytes start.
  int64_t take(int64_t bytes);
  void lay_out_scan(int64_t stored_bytes);
  void add_entropy_jobs(Jobs& jobs, const ImageView& stored, const ImageView& scratch) const;
  void add_transform(Jobs& jobs, size_t component, const ImageView& scratch) const;
  [[nodiscard]] ImageView needed_luma(const ImageView& scratch) const;
  ImageView add_colours(Jobs& jobs, const ImageView& scratch) const;

  const jpeg::Picture& picture_;
  Rect needed_;
  jpeg::McuRegion region_;
  int64_t first_mcu_row_;
  JpegScanJob scan_{};
  int64_t cleared_bytes_ = 0;
  int64_t byte_tiles_ = 0;
  int64_t part_tiles_ = 0;
  std::array<Plane, jpeg::kMostComponents> planes_{};
  int64_t pixels_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace pixlane::detail
