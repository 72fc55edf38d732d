#include "pipeline/run_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/text.h"
#include "datasets/sample_index.h"

namespace pixlane::detail {
namespace {

using Json = nlohmann::json;

constexpr int kStateVersion = 1;
// With these limits the head fits.
constexpr int64_t kMostCount = 999'999'999'999'999;
constexpr size_t kBootLength = 36;

struct Damaged : std::exception {};

std::string format_mark(const RunMark& mark) {
  return fmt::format(
      R"({{"taken":{},"failed":{},"array":{},"index":{},"stamp":"{:016x}","results":"{:016x}"}})",
      mark.taken, mark.failed, mark.array_bytes, mark.index_bytes, mark.stamp, mark.results);
}

int64_t count_in(const Json& json, int64_t most = kMostCount) {
  if (!json.is_number_unsigned() || json.get<uint64_t>() > static_cast<uint64_t>(most)) {
    throw Damaged();
  }
  return json.get<int64_t>();
}

/// Hashes are text, which survives JavaScript.
uint64_t hash_in(const Json& json) {
  const auto& text = json.get_ref<const std::string&>();
  uint64_t hash = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), hash, 16);
  if (error != std::errc() || end != text.data() + text.size()) throw Damaged();
  return hash;
}

template <class Enum>
Enum choice_in(const Json& json) {
  const auto* const found = std::ranges::find(kWords<Enum>, json.get<std::string>());
  if (found == kWords<Enum>.end()) throw Damaged();
  return static_cast<Enum>(found - kWords<Enum>.begin());
}

RunMark mark_in(const Json& json) {
  const int64_t taken = count_in(json.at("taken"));
  return {taken,
          count_in(json.at("failed"), taken),
          count_in(json.at("array")),
          count_in(json.at("index")),
          hash_in(json.at("stamp")),
          hash_in(json.at("results"))};
}

Shape shape_in(const Json& json) {
  return {count_in(json.at(0), INT32_MAX), count_in(json.at(1)),
          static_cast<int>(count_in(json.at(2), INT32_MAX)), choice_in<DType>(json.at(3)),
          choice_in<Layout>(json.at(4))};
}

RunState state_in(const Json& json) {
  RunState state;
  state.boot = json.at("boot");
  if (state.boot.size() > kBootLength ||
      state.boot.find_first_not_of("0123456789abcdef-") != std::string::npos) {
    throw Damaged();
  }
  state.written = mark_in(json.at("written"));
  state.synced = mark_in(json.at("synced"));
  if (!json.at("row").is_null()) state.row = shape_in(json["row"]);
  if (!json.at("result").is_null()) state.result = hash_in(json["result"]);
  state.overwrites = json.at("overwrites");
  state.job = {json.at("recipe"), json.at("options"), count_in(json.at("inputs")),
               hash_in(json.at("keys"))};
  return state;
}

/// A later release may write more parameters out, so the saved recipe is read and written again.
std::string recipe_difference(const std::string& saved, const std::string& now) {
  if (saved == now) return "";
  std::string again;
  try {
    again = format_recipe(parse_recipe(saved));
  } catch (const Error& error) {
    return fmt::format("its recipe cannot be read ({})", error.what());
  }
  const auto steps_of = [](std::string_view recipe) {
    std::vector<std::string_view> steps = list_lines(recipe);
    for (auto& step : steps) step = trim(step.substr(0, step.rfind('}') + 1));
    std::erase_if(steps, [](std::string_view step) { return !step.starts_with("{\"op\""); });
    return steps;
  };
  const auto before = steps_of(again);
  const auto after = steps_of(now);
  const auto [was, is] = std::ranges::mismatch(before, after);
  if (was == before.end() && is == after.end()) return "";
  constexpr size_t kShownBytes = 300;
  return fmt::format("its recipe had {} where this one has {}",
                     was == before.end() ? "no step" : was->substr(0, kShownBytes),
                     is == after.end() ? "no step" : is->substr(0, kShownBytes));
}

}  // namespace

std::string format_run_head(const RunState& state) {
  const std::optional<Shape>& row = state.row;
  std::string head = fmt::format(
      "{{\"pixlane_run\": {}, \"boot\": \"{}\",\n\"written\": {},\n\"synced\": {},\n"
      "\"row\": {}, \"result\": {},",
      kStateVersion, state.boot, format_mark(state.written), format_mark(state.synced),
      row ? fmt::format(R"([{}, {}, {}, "{}", "{}"])", row->height, row->width, row->channels,
                        word(row->dtype), word(row->layout))
          : "null",
      state.result ? fmt::format("\"{:016x}\"", *state.result) : "null");
  head.resize(kRunHeadBytes - 1, ' ');
  return head + '\n';
}

std::string format_run_state(const RunState& state) {
  return fmt::format(
      "{}\"overwrites\": {}, \"inputs\": {}, \"keys\": \"{:016x}\", \"options\": {},\n"
      "\"recipe\": {}}}\n",
      format_run_head(state), state.overwrites, state.job.inputs, state.job.keys,
      Json(state.job.options).dump(), Json(state.job.recipe).dump());
}

std::optional<RunState> parse_run_state(std::string_view text) try {
  const Json json = Json::parse(text);
  const int64_t version = count_in(json.at("pixlane_run"));
  if (version > kStateVersion) {
    fail("it is of version {}, but this release reads version {}; upgrade Pixlane", version,
         kStateVersion);
  }
  return state_in(json);
} catch (const Json::exception&) {
  return std::nullopt;
} catch (const Damaged&) {
  return std::nullopt;
}

std::string difference(const RunJob& saved, const RunJob& now) {
  std::vector<std::string> found;
  if (std::string text = recipe_difference(saved.recipe, now.recipe); !text.empty()) {
    found.push_back(std::move(text));
  }
  auto either = saved.options;
  either.insert(now.options.begin(), now.options.end());
  for (const auto& [name, value] : either) {
    const auto shown = [&name = name](const RunJob& job) {
      return job.options.contains(name) ? job.options.at(name) : "the default";
    };
    if (shown(saved) == shown(now)) continue;
    found.push_back(fmt::format("{} was {} and is now {}", name, shown(saved), shown(now)));
  }
  if (saved.inputs != now.inputs) {
    found.push_back(fmt::format("it had {} inputs and this one has {}", saved.inputs, now.inputs));
  } else if (saved.keys != now.keys) {
    found.emplace_back("its inputs had other names or another order");
  }
  return fmt::format("{}", fmt::join(found, ", and "));
}

}  // namespace pixlane::detail
