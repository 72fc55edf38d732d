// Sharing a stage's scratch among the results that its jobs pass to each other.
#pragma once

#include "core/numbers.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// The room that a part of a stage's scratch takes, so that the next is aligned.
inline int64_t room_for(const Shape& part) { return round_up<int64_t>(part.bytes(), 16); }

/// Takes a part off the front of `scratch`.
template <class Byte>
BasicImageView<Byte> take_from(BasicImageView<Byte>& scratch, const Shape& part) {
  BasicImageView<Byte> view(scratch.data, part);
  view.memory = scratch.memory;
  scratch.data += room_for(part);
  return view;
}

}  // namespace pixlane::detail
