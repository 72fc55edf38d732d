// `pixlane scan` of a .npy file of one axis, which is no image and so takes no pipeline.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

bool scans_a_vector(const Request& request);
void scan_vector(const Request& request);

}  // namespace pixlane::cli
