// Turning a pass's tiles into each core's operations.
#pragma once

#include "machines/chip.h"
#include "schedule/pass.h"

namespace pixlane::sim {

struct Schedule {
  int64_t rows = 0;  ///< Of a tile of the result.
  int64_t columns = 0;
  int buffers = 2;
  bool is_staged = false;  ///< Through the cluster's memory.
};

/// In reading order.
std::vector<Tile> tiles_of(const Pass& pass, int64_t rows, int64_t columns);

/// DRAM holds the input, and then from here the output.
int64_t output_offset(const Pass& pass);
inline int64_t dram_bytes(const Pass& pass) { return output_offset(pass) + pass.output.bytes(); }

/// Gives the chip its operations, which refer to `pass` and `tiles`. Nothing here asks whether they
/// fit: the memories say so when they run.
void program_chip(Chip& chip, Pass& pass, std::span<const Tile> tiles, const Schedule& schedule,
                  bool moves_bytes);

}  // namespace pixlane::sim
