// One sample's way through a list of steps. Every call, eager or not, goes through here.
#pragma once

#include <span>

#include "core/function_ref.h"
#include "core/random.h"
#include "pixlane/files.h"
#include "pixlane/operators.h"

namespace pixlane::detail {

/// Is told the result's shape as soon as that is known, and says where the result goes.
using Destination = FunctionRef<MutableImageView(const Shape&)>;

/// Opens `source`, then lowers, plans and runs the checked `steps`. Errors name the source.
void run_task(std::span<const Step> steps, const Source& source, const RandomKey& key, int threads,
              Destination destination);

/// The same, into a new image.
Image run_task(std::span<const Step> steps, const Source& source, const RandomKey& key,
               int threads);

bool source_overlaps(const Source& source, const ImageView& out);

/// How `steps` read files.
Decode decode_step(std::span<const Step> steps);
/// The step that gives the result its layout and type, or null if the result is an image.
const ToTensor* tensor_step(std::span<const Step> steps);

/// Throws unless `device` names one that is present.
void check_device(std::string_view device);

}  // namespace pixlane::detail
