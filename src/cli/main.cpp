// The `pixlane` command: signals and exit statuses.
#include <algorithm>
#include <csignal>
#include <exception>
#include <iostream>

#include "cli/check.h"
#include "cli/console.h"
#include "cli/devices.h"
#include "cli/paths.h"
#include "cli/quality.h"
#include "cli/run.h"
#include "cli/wedge.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace {

using namespace pixlane::cli;

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

volatile std::sig_atomic_t received_signal = 0;

/// The first signal lets the run save or remove its unfinished files. A second one kills at once.
void catch_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // So that a file size limit is an error that can be reported.
}

}  // namespace

int main(int argc, char** argv) {
  catch_signals();
  const auto stop_if_signalled = [] {
    if (received_signal != 0) throw Interrupted();
  };
  const pixlane::detail::InterruptScope scope(stop_if_signalled);
  const bool json = std::find(argv + 1, argv + argc, std::string_view("--json")) != argv + argc;
  const auto report = [&](const std::exception& error, int status) {
    print_error(error.what());
    if (json) std::cout << "{\"error\": " << json_string(error.what()) << "}\n";
    return status;
  };
  try {
    const std::optional<Command> command = parse_arguments({argv + 1, argv + argc});
    if (!command) return 0;
    return std::visit([](const auto& request) { return run(request); }, *command) > 0 ? kFailed : 0;
  } catch (const Interrupted& stop) {
    print_error(stop.can_resume ? "interrupted (--resume would go on)" : "interrupted");
    std::raise(received_signal);  // A shell loop stops only if the command dies of the signal.
    return kFailed;
  } catch (const UsageError& error) {
    return report(error, kWrongUsage);
  } catch (const std::bad_alloc&) {
    return report(pixlane::detail::out_of_memory(), kFailed);
  } catch (const std::exception& error) {
    return report(error, kFailed);
  }
}
