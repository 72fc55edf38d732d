// One sample's way through a list of steps. Every call, eager or not, goes through here.
#pragma once

#include <span>

#include "core/function_ref.h"
#include "core/matrix.h"
#include "core/random.h"
#include "pipeline/reading.h"
#include "pixlane/files.h"
#include "pixlane/operators.h"

namespace pixlane::detail {

class Device;
class Dispatcher;

/// Is told the result's shape as soon as that is known, and says where the result goes.
using Destination = FunctionRef<MutableImageView(const Shape&)>;

/// Opens `source`, lowers the checked `steps`, and hands them to `dispatcher`. Errors name the
/// source.
void run_task(std::span<const Step> steps, const Source& source, const RandomKey& key,
              Dispatcher& dispatcher, Destination destination);
/// The same, but errors name nothing. Returns where the points of the decoded image go.
Matrix run_unnamed(std::span<const Step> steps, const Source& source, const RandomKey& key,
                   Dispatcher& dispatcher, Destination destination);

/// A call that has one sample.
struct Call {
  std::span<const Step> steps;
  const Source& source;
  Device* device;  ///< Where it runs. Null is the CPU.
  RandomKey key{};
  int threads = 0;

  /// The result is a new image on `home`.
  [[nodiscard]] Image run(Device* home) const;
  void run(const MutableImageView& out) const;
};

/// What the operators' functions do, and `read`. They run on `device` or, if that is empty, where
/// the source is. A new result lives where the source does.
Image run_step(const Step& step, const Source& source, std::string_view device);
void run_step(const Step& step, const Source& source, std::string_view device,
              const MutableImageView& out);

bool source_overlaps(const Source& source, const ImageView& out);

/// Whether the step is one of those that can follow any `ToTensor`.
bool erases(const Step& step);
/// The step that gives the result its layout and type, or null if the result is an image.
const ToTensor* tensor_step(std::span<const Step> steps);

}  // namespace pixlane::detail
