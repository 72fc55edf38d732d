// What is made of a run's traces.
#pragma once

#include <filesystem>

#include "strand.h"

/// Prints the rhythm of the run's last third. Throws if the potentials are not those of any cell.
void print_rhythm(const Strand& strand, const pixlane::ImageView& traces);

/// The last second or less, with time running right and the first cell at the top.
void draw(const Strand& strand, const pixlane::ImageView& traces,
          const std::filesystem::path& path);
