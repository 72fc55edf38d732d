// A run's arguments, checked and completed.
#pragma once

#include "jobs/reporter.h"

namespace pixlane::detail {

enum class OutputKind : uint8_t {
  kArray,    ///< One .npy file for all results, and its index.
  kImage,    ///< One image file.
  kFolder,   ///< A file for each input.
  kRanking,  ///< Scores, which go in the report.
};

/// Judges by the name, unless that is an existing folder's. An empty name means a ranking.
OutputKind kind_of(const std::filesystem::path& output);

/// Returns `options` with the resolution and the palette that the steps give their results. Throws
/// if the two disagree.
WriteOptions with_annotation(WriteOptions options, std::span<const Step> steps,
                             std::string_view dpi_option);

struct Job {
  /// Throws `UsageError` unless the output suits the steps. `reporter` must outlive the object.
  Job(const Pipeline& pipeline, const std::vector<std::filesystem::path>& given_inputs,
      const std::filesystem::path& given_output, RunOptions given_options, Reporter& its_reporter);

  [[nodiscard]] std::string spell(std::string_view settings) const {
    return reporter.spell(settings);
  }
  [[nodiscard]] WriteOptions write_options_for(const std::filesystem::path& file) const;
  [[nodiscard]] Shard shard() const { return options.job.shard.value_or(Shard{}); }

  std::vector<Step> steps;  ///< They start with a `Decode`.
  PipelineOptions pipeline_options;
  /// If the pipeline was given no seed, a resumed run replaces this with that of its first try.
  uint64_t seed;
  bool auto_is_rgb = false;  ///< As in `Task`.
  std::vector<std::string> inputs;
  std::string output;
  OutputKind kind = OutputKind::kFolder;
  /// Here `format` starts with a dot, and `write` has what the steps imply.
  RunOptions options;
  Reporter& reporter;
};

}  // namespace pixlane::detail
