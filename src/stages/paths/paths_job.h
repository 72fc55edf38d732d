// What a device keeps of each round of a search.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif

/// There are three, which take turns: one is read, one filled and one cleared.
struct Round {
  uint32_t count;    ///< Of the items in its queue.
  uint32_t nearest;  ///< The bits of their least distance.
  uint32_t waiting;  ///< How many the round before it left for later.
  // Of that round.
  uint32_t last_count;
  float bound;
  float step;
};

#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
