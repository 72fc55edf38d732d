// What a run's errors suggest trying next. The layers below say only what went wrong.
#pragma once

#include "core/budget.h"
#include "jobs/job.h"

namespace pixlane::detail {

/// Adds `advice` to an error's reason, in brackets.
void advise(Error& error, std::string_view advice);

/// Adds the budget that would do.
void explain_budget(OverBudget& error, const Job& job);

/// For an input that has ended a run of `count` inputs. `is_long` says that the run's work has been
/// kept although it was not asked to resume.
void advise_on_bad_input(Error& error, const Job& job, std::string_view key, int64_t count,
                         bool is_long);

/// For an error that is no input's fault.
void advise_on_stop(Error& error, const Job& job, bool can_resume);

}  // namespace pixlane::detail
