// Where a run starts: afresh, or from what an earlier one saved.
#pragma once

#include "jobs/outputs/output.h"
#include "jobs/resume/state_file.h"

namespace pixlane::detail {

struct Start {
  enum class Kind : uint8_t {
    kAfresh,
    kResumed,   ///< From `state.written`.
    kWhole,     ///< Every byte is written, but the files may lack their names.
    kFinished,  ///< There is nothing to do.
  };
  Kind kind = Kind::kAfresh;
  RunState state;
};

/// Takes the state file if there is one, and changes nothing. Throws if another run has it, if
/// resuming finds another job, or if an output would replace what it may not.
Start find_start(const Job& job, const Inputs& inputs, const SavedOutput& output, StateFile& file);

/// Makes a job draw and read as its first try did.
void follow_first_try(const RunJob& saved, Job& job);

/// Whether a run over exactly these inputs has written to the output.
bool has_had_a_run(const Inputs& inputs, const SavedOutput& output);

[[noreturn]] void fail_busy(const Job& job);

}  // namespace pixlane::detail
