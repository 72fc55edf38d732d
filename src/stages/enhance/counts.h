// Counting the pixels at each level.
#pragma once

#include <span>

#include "pixlane/parameters.h"
#include "stages/stage.h"

namespace pixlane::detail {

constexpr int64_t levels_of(DType dtype) { return dtype == DType::kUint8 ? 256 : 65536; }
/// The channels that the kernels change. They keep a second or a fourth.
constexpr int colours_of(const Shape& shape) { return shape.channels < 3 ? 1 : 3; }

/// Adds the values of a packed view to `counts`, which has all the levels of each channel in turn.
void count_levels(const ImageView& in, std::span<uint32_t> counts);
/// The same, for a view that is small beside the counts.
void count_few(const ImageView& in, std::span<int64_t> counts);

/// Adds a phase that makes `counts` of uint32 zero, for cells of `in` of up to this size.
void add_clearing(Jobs& jobs, const ImageView& in, const Size& cell, const ImageView& counts);

/// Adds the jobs, and the phases, that fill `counts`. That has a row of uint32 for each channel of
/// each cell of a grid. See `CountJob`.
void add_counting(Jobs& jobs, const ImageView& in, const Size& grid, const Size& cell,
                  const ImageView& counts);

}  // namespace pixlane::detail
