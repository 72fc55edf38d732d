// What a run prints, and its trace.
#pragma once

#include <filesystem>

#include "schedule/simulate.h"

namespace pixlane::sim {

struct PassReport {
  std::string name;
  Outcome outcome;
  std::vector<Trial> trials;  ///< Empty without a sweep.
};

/// `is_checked` if the bytes were compared with Pixlane's, and so are equal.
std::string report_text(std::span<const PassReport> passes, bool is_checked);
std::string report_json(std::span<const PassReport> passes, bool is_checked);

/// For Perfetto or chrome://tracing, where a cycle shows as a microsecond.
void write_trace(const std::filesystem::path& path, std::span<const PassReport> passes);

}  // namespace pixlane::sim
