#include "command/report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/os/file.h"

namespace pixlane::sim {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kTrialsShown = 5;

Cycle total_of(std::span<const PassReport> passes) {
  Cycle total = 0;
  for (const PassReport& pass : passes) total += pass.outcome.cycles;
  return total;
}

std::string text_of(const Schedule& schedule) {
  return fmt::format("{}x{}, {}, {}", schedule.rows, schedule.columns,
                     schedule.buffers == 1 ? "one buffer" : "two buffers",
                     schedule.is_staged ? "staged" : "direct");
}

Json json_of(const Schedule& schedule, Cycle cycles) {
  return {{"cycles", cycles},
          {"tile", {schedule.rows, schedule.columns}},
          {"buffers", schedule.buffers},
          {"staged", schedule.is_staged}};
}

std::string dumped(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string report_text(std::span<const PassReport> passes, bool is_checked) {
  std::string text;
  for (const auto& [name, outcome, trials] : passes) {
    text += fmt::format("{}: {} cycles, in {} tiles of {}\n  engines {:.1f}% busy", name,
                        outcome.cycles, outcome.tiles, text_of(outcome.schedule),
                        100 * outcome.engines.at("busy"));
    for (const auto& [cause, share] : outcome.engines) {
      if (cause == "busy" || share == 0) continue;
      text += fmt::format("; {}{} {:.1f}%", cause == "no tile" ? "" : "stalled on ", cause,
                          100 * share);
    }
    text += fmt::format("\n  DRAM {:.1f}% used\n", 100 * outcome.dram_use);
    if (!trials.empty()) {
      text += fmt::format("  the best of {} schedules that fit:\n", trials.size());
    }
    for (const Trial& trial : std::span(trials).first(std::min(trials.size(), kTrialsShown))) {
      text += fmt::format("  {:>12}  {}\n", trial.cycles, text_of(trial.schedule));
    }
  }
  return text + fmt::format("{} cycles of the model in all. {}\n", total_of(passes),
                            is_checked ? "The bytes equal Pixlane's."
                                       : "Pixlane has nothing to compare the bytes with.");
}

std::string report_json(std::span<const PassReport> passes, bool is_checked) {
  Json all = Json::array();
  for (const auto& [name, outcome, trials] : passes) {
    Json pass{{"name", name}, {"tiles", outcome.tiles}};
    pass.update(json_of(outcome.schedule, outcome.cycles));
    pass["engines"] = outcome.engines;
    pass["dram_use"] = outcome.dram_use;
    pass["trials"] = Json::array();
    for (const Trial& trial : trials) {
      pass["trials"].push_back(json_of(trial.schedule, trial.cycles));
    }
    all.push_back(pass);
  }
  return dumped({{"cycles", total_of(passes)}, {"checked", is_checked}, {"passes", all}}) + "\n";
}

void write_trace(const std::filesystem::path& path, std::span<const PassReport> passes) {
  std::map<std::string, size_t> numbers;
  std::string text = "{\"traceEvents\": [";
  for (const PassReport& pass : passes) {
    for (const Lane& lane : pass.outcome.lanes) {
      const auto [entry, is_new] = numbers.emplace(lane.name, numbers.size());
      if (is_new) {
        text += fmt::format(
            R"({}{{"ph": "M", "name": "thread_name", "pid": 0, "tid": {}, "args": {{"name": "{}"}}}})",
            numbers.size() > 1 ? ",\n" : "\n", entry->second, lane.name);
      }
      for (const Span& span : lane.spans) {
        text += fmt::format(
            ",\n"
            R"({{"ph": "X", "name": {}, "pid": 0, "tid": {}, "ts": {}, "dur": {}}})",
            dumped(span.label), entry->second, span.start, span.end - span.start);
      }
    }
  }
  text += "\n]}\n";
  detail::write_file(path, detail::as_bytes(text));
}

}  // namespace pixlane::sim
