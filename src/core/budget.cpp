#include "core/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "core/os/machine.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/threads.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;
constexpr int64_t kStackBytes = 2 * kMebibyte;
/// No more than one part in this many goes on stacks.
constexpr int64_t kStackShare = 16;
/// The program's size differs a little from run to run, and advice must hold for the next.
constexpr int64_t kDriftBytes = kMebibyte / 2;

/// This is room for what the work does not reckon with.
constexpr int64_t kSlackBytes = kUncheckedBytes + 2 * kMebibyte;

/// The code, the libraries and the heap before any work, if budgets cover them.
constinit int64_t program_bytes = 0;

}  // namespace

Budget::Budget(int64_t bytes, int threads, int64_t held)
    : bytes_(bytes), threads_(usable_threads(threads)), held_(program_bytes + kSlackBytes + held) {}

int Budget::threads() const {
  return static_cast<int>(std::min<int64_t>(threads_, 1 + bytes_ / kStackShare / kStackBytes));
}

int64_t Budget::spare() const {
  // The whole share is set aside, so that a larger budget never has less to spare.
  return bytes_ - held_ - std::min(bytes_ / kStackShare, (threads_ - 1) * kStackBytes);
}

int64_t Budget::needed_for(int64_t work) const {
  const int64_t rest = work + held_ + kDriftBytes;
  return round_up(rest + std::min(divide_up(rest, kStackShare - 1), (threads_ - 1) * kStackBytes),
                  kMebibyte);
}

void Budget::cover_whole_process() {
  // A sanitizer reserves terabytes, which are not the program's.
  constexpr int64_t kMostBytes = 64 * kMebibyte;
  program_bytes = std::min(address_space().value_or(kMostBytes), kMostBytes);
  limit_reservations(kStackBytes);
}

std::optional<int64_t> parse_size(std::string_view text) {
  const std::string typed = lower_case(trim(text));
  const size_t unit_at = typed.find_first_of("kmgt");
  if (unit_at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(typed).substr(unit_at + 1);
  const auto number = parse_whole_text<double>(trim(std::string_view(typed).substr(0, unit_at)));
  if (!number || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib")) return std::nullopt;
  const auto power = static_cast<int>(std::string_view(" kmgt").find(typed[unit_at]));
  const double bytes = std::ldexp(*number, 10 * power);
  return bytes >= 1 && bytes < 0x1p56 ? std::optional(static_cast<int64_t>(bytes)) : std::nullopt;
}

std::string size_text(int64_t bytes) {
  return bytes < kMebibyte ? fmt::format("{}K", divide_up<int64_t>(bytes, 1024))
                           : fmt::format("{}M", divide_up(bytes, kMebibyte));
}

}  // namespace pixlane::detail
