#include "cli/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/console.h"
#include "core/views.h"

namespace pixlane::cli {

void Ranking::place(Outcome& outcome) {
  if (!outcome.error.empty()) return;
  entries_.push_back({detail::value_at<double>(outcome.image, 0, 0, 0), outcome.index});
}

void Ranking::commit() {
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::pair(std::isnan(entry.score) ? 1 : -entry.score, entry.index);
  });
}

std::string Ranking::text() const {
  std::string lines;
  for (const auto& [score, index] : entries_) {
    lines += fmt::format("{:.6g}\t{}\n", score, one_line(inputs_[index].path));
  }
  return lines;
}

std::string Ranking::json() const {
  std::string items;
  for (const auto& [score, index] : entries_) {
    items += fmt::format(R"({}{{"key": {}, "score": {}}})", items.empty() ? "" : ", ",
                         json_string(inputs_[index].path),
                         std::isfinite(score) ? fmt::format("{}", score) : "null");
  }
  return "[" + items + "]";
}

}  // namespace pixlane::cli
