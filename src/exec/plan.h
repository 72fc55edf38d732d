// What an executor runs.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/row_source.h"
#include "stages/jpeg/jpeg_job.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// The result is `stages`, one after another, on the rectangle `source` of the input.
struct Plan {
  Rect source;
  /// Narrowed. The first can read the input and the last can write the output. There are none only
  /// if a stream's rows are the result.
  std::vector<std::unique_ptr<Stage>> stages;
};

namespace jpeg {
struct Picture;
}

/// A JPEG that a device can decode. Only a device's executor takes one.
struct EncodedInput {
  const jpeg::Picture* picture;
  ImageView scan;  ///< One row of its stored bytes, on the host or on the device.
  /// For decoding it on the CPU instead. It is null if the scan is on the device.
  RowStream* decoder;
  bool must_use_device;
  int64_t ticket;  ///< By this the executor says later how the decoding went.
};

/// What became of such a file that was left to the device.
struct DeviceDecoding {
  int64_t ticket;
  JpegStatus status{};
};

/// Pixels in memory, a stream of them, or a file.
using Input = std::variant<ImageView, RowStream*, EncodedInput>;

}  // namespace pixlane::detail
