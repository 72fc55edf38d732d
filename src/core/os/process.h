// What belongs to the whole process: its signals, its terminal, and its use of memory.
#pragma once

#include <cstdint>
#include <string>

namespace pixlane::detail {

/// Makes the signals that ask a process to end set `caught_signal()` instead. A second one kills at
/// once. Only a program's `main` may call this.
void catch_signals();
/// Returns 0 until a signal has come.
int caught_signal();
/// Ends the process by that signal, since a shell's loop stops only then.
void die_of_caught_signal();

/// The width of the terminal that stderr is, or 0 if it is none.
int terminal_columns();

/// The system's name for the time since it last started, or "" if it has none.
std::string boot_id();

/// Makes `malloc` reserve little and return large blocks at once, and gives new threads stacks of
/// this size. It changes the process for good, and must come before any thread starts.
void limit_reservations(int64_t stack_bytes);

}  // namespace pixlane::detail
