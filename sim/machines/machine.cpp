#include "machines/machine.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::sim {

using namespace detail;

namespace {

using Json = nlohmann::json;

constexpr double kMostBytes = 1 << 28;
constexpr double kMostCycles = 1e6;
constexpr double kLeastRate = 0.01;

constexpr auto kFields = std::to_array<std::string_view>({"notes",
                                                          "clusters",
                                                          "cores_per_cluster",
                                                          "barrier_cycles",
                                                          "dram.bytes_per_cycle",
                                                          "dram.cluster_bytes_per_cycle",
                                                          "dram.queue_bytes_per_cycle",
                                                          "dram.latency_cycles",
                                                          "dram.burst_bytes",
                                                          "dram.row_overhead_bytes",
                                                          "cluster_memory.bytes",
                                                          "cluster_memory.bytes_per_cycle",
                                                          "cluster_memory.latency_cycles",
                                                          "core_memory.bytes",
                                                          "vector.bytes_per_cycle",
                                                          "vector.startup_cycles",
                                                          "vector.gathers_per_cycle",
                                                          "array.rows",
                                                          "array.columns",
                                                          "array.registers",
                                                          "array.contexts",
                                                          "array.reload_cycles",
                                                          "array.values_per_cycle",
                                                          "array.links",
                                                          "array.control"});

Json parse(std::string_view text) {
  std::set<std::string> keys;
  std::string outer;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 4) fail("{} is nested too deep", outer);
    if (event != Json::parse_event_t::key) return true;
    if (depth == 1) outer = parsed.get<std::string>();
    if (depth > 1 && outer == "notes") return true;
    const std::string name = depth == 1 ? outer : outer + "." + parsed.get<std::string>();
    if (!keys.insert(name).second) fail("{} is given twice", quote(name));
    if (keys.size() > 4 * kFields.size()) fail("it has far more fields than a machine has");
    return true;
  };
  try {
    return Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("it is not valid JSON: {}", message.substr(message.find(' ') + 1, 300));
  }
}

/// By their whole names, such as "dram.burst_bytes".
class Fields {
 public:
  Fields(std::string_view text, std::span<const std::string> changes) {
    const Json json = parse(text);
    if (!json.is_object()) fail("it must be an object, with fields such as \"clusters\"");
    for (const auto& [key, value] : json.items()) {
      if (!value.is_object() || key == "notes") {
        set(key, value);
        continue;
      }
      for (const auto& [inner, part] : value.items()) set(fmt::format("{}.{}", key, inner), part);
    }
    for (const std::string& change : changes) {
      const size_t equals = change.find('=');
      if (equals == std::string::npos) fail("--set is {}; it must be FIELD=VALUE", quote(change));
      const std::string value = change.substr(equals + 1);
      const Json number = Json::parse(value.substr(0, 60), nullptr, /*allow_exceptions=*/false);
      set(change.substr(0, equals), number.is_number() ? number : Json(value));
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] bool has_group(const std::string& group) const {
    const auto next = values_.lower_bound(group + ".");
    return next != values_.end() && next->first.starts_with(group + ".");
  }

  [[nodiscard]] double number(const std::string& name, double least, double most,
                              bool is_whole = false) const {
    const Json& value = find(name);
    const double number = value.is_number() ? value.get<double>() : std::nan("");
    if (number >= least && number <= most && (!is_whole || number == std::floor(number))) {
      return number;
    }
    fail("{} is {}; it must be a {}number from {} to {}", name, text_of(value),
         is_whole ? "whole " : "", least, most);
  }

  [[nodiscard]] int64_t whole(const std::string& name, double least, double most) const {
    return static_cast<int64_t>(number(name, least, most, true));
  }

  [[nodiscard]] std::string_view choice(const std::string& name,
                                        std::span<const std::string_view> choices) const {
    const Json& value = find(name);
    const auto found =
        std::ranges::find(choices, value.is_string() ? value.get<std::string>() : "");
    if (found == choices.end()) {
      fail("{} is {}; it must be {}", name, text_of(value), list_of(choices));
    }
    return *found;
  }

 private:
  static std::string text_of(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace).substr(0, 60);
  }

  void set(const std::string& name, const Json& value) {
    if (std::ranges::count(kFields, name) == 0) {
      fail("unknown field {}; {}", quote(name), suggest(name, kFields));
    }
    values_[name] = value;
  }

  [[nodiscard]] const Json& find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) fail("{} is missing", name);
    return found->second;
  }

  std::map<std::string, Json> values_;
};

}  // namespace

Machine::Machine(std::string_view json, std::span<const std::string> changes) {
  const Fields fields(json, changes);
  const auto rate = [&](const std::string& name) { return fields.number(name, kLeastRate, 1e6); };
  clusters = fields.whole("clusters", 1, 64);
  cores_per_cluster = fields.whole("cores_per_cluster", 1, 16);
  dram = {rate("dram.bytes_per_cycle"),
          rate("dram.cluster_bytes_per_cycle"),
          rate("dram.queue_bytes_per_cycle"),
          fields.whole("dram.latency_cycles", 2, kMostCycles),
          fields.whole("dram.burst_bytes", 1, 4096),
          fields.whole("dram.row_overhead_bytes", 0, 65536)};
  core_bytes = fields.whole("core_memory.bytes", 1, kMostBytes / 16);
  if (fields.has_group("cluster_memory")) {
    cluster_bytes = fields.whole("cluster_memory.bytes", 1, kMostBytes);
    const double all = rate("cluster_memory.bytes_per_cycle");
    cluster_port = {all, all, dram.queue_bytes_per_cycle,
                    fields.whole("cluster_memory.latency_cycles", 2, kMostCycles)};
  }
  if (cluster_bytes > 0 || fields.has("barrier_cycles")) {
    barrier_cycles = fields.whole("barrier_cycles", 3, kMostCycles);
  }
  if (fields.has_group("vector")) {
    vector = {fields.whole("vector.bytes_per_cycle", 1, 65536),
              fields.whole("vector.startup_cycles", 0, kMostCycles),
              fields.whole("vector.gathers_per_cycle", 1, 65536)};
  }
  if (fields.has_group("array")) {
    array = {fields.whole("array.rows", 1, 64),
             fields.whole("array.columns", 1, 64),
             fields.whole("array.registers", 1, 256),
             fields.whole("array.contexts", 1, 65536),
             fields.whole("array.reload_cycles", 0, kMostCycles),
             fields.whole("array.values_per_cycle", 1, 4096),
             fields.choice("array.links", kLinkKinds),
             fields.choice("array.control", kControlKinds)};
  }
  if (!vector && !array) fail("vector or array is missing; a core needs one of them");
}

}  // namespace pixlane::sim
