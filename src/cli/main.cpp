// The `pixlane` command: signals and exit statuses.
#include <cstdio>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/json.h"
#include "core/os/process.h"

int main(int argc, char** argv) {
  using namespace pixlane::cli;
  using namespace pixlane::detail;
  constexpr int kFailed = 1;
  constexpr int kWrongUsage = 2;

  // The first signal lets a run save or remove its unfinished files.
  catch_signals();
  const auto stop_if_signalled = [] {
    if (caught_signal() != 0) throw Interrupted();
  };
  const InterruptScope scope(stop_if_signalled);

  const bool json = std::find(argv + 1, argv + argc, std::string_view("--json")) != argv + argc;
  const auto report = [&](const std::exception& error, int status) {
    print_error(error.what());
    if (json) std::puts(to_json(Value::Object{{"error", error.what()}}).c_str());
    return status;
  };
  try {
    const std::optional<Command> command = parse_arguments({argv + 1, argv + argc});
    const auto execute_any = [](const auto& request) { return execute(request); };
    return command && std::visit(execute_any, *command) ? kFailed : 0;
  } catch (const Interrupted& stop) {
    print_error(stop.can_resume ? "interrupted (--resume would go on)" : "interrupted");
    die_of_caught_signal();
    return kFailed;
  } catch (const UsageError& error) {
    return report(error, kWrongUsage);
  } catch (const std::bad_alloc&) {
    return report(out_of_memory(), kFailed);
  } catch (const std::exception& error) {
    return report(error, kFailed);
  }
}
