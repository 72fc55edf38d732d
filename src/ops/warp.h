// What the warps and their random forms lower through.
#pragma once

#include "ops/chain.h"
#include "pixlane/ops/warp.h"

namespace pixlane::detail {

/// As `op`, but about `centre` if that has an x and a y.
void lower_rotation(const Rotate& op, const Numbers& centre, Chain& chain);

struct Vector2 {
  double x;
  double y;
};

/// From the result to the image, for a clockwise turn after a shear along y and then one along x.
Numbers affine_matrix(Vector2 centre, double turn, Vector2 move, double scale, Vector2 shear);

double radians(double degrees);

}  // namespace pixlane::detail
