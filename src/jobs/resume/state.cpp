#include "jobs/resume/state.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"
#include "core/json.h"
#include "core/text.h"
#include "pixlane/ops/decode.h"

namespace pixlane::detail {
namespace {

constexpr int kStateVersion = 1;
// With these limits the head fits.
constexpr int64_t kMostCount = 999'999'999'999'999;
constexpr int64_t kMostInputs = 999'999'999'999;
constexpr size_t kBootLength = 36;

struct Damaged : std::exception {};

/// Hashes are text, because JavaScript would round them as numbers.
Value hash_value(uint64_t hash) { return fmt::format("{:016x}", hash); }

Value mark_value(const RunMark& mark) {
  return Value::Object{{"taken", mark.taken},
                       {"failed", mark.failed},
                       {"array", mark.array_bytes},
                       {"index", mark.index_bytes},
                       {"stamp", hash_value(mark.stamp)},
                       {"results", hash_value(mark.results)}};
}

template <class T>
const T& as(const Value& value) {
  if (value.get_if<T>() == nullptr) throw Damaged();
  return *value.get_if<T>();
}

const Value& at(const Value& object, std::string_view name) {
  const Value* member = object.find(name);
  if (member == nullptr) throw Damaged();
  return *member;
}

int64_t count_in(const Value& value, int64_t most = kMostCount) {
  const int64_t count = as<int64_t>(value);
  if (count < 0 || count > most) throw Damaged();
  return count;
}

uint64_t hash_in(const Value& value) {
  const auto& text = as<std::string>(value);
  uint64_t hash = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), hash, 16);
  if (error != std::errc() || end != text.data() + text.size()) throw Damaged();
  return hash;
}

template <class Enum>
Enum choice_in(const Value& value) {
  const auto* const found = std::ranges::find(kWords<Enum>, as<std::string>(value));
  if (found == kWords<Enum>.end()) throw Damaged();
  return static_cast<Enum>(found - kWords<Enum>.begin());
}

RunMark mark_in(const Value& json) {
  const int64_t taken = count_in(at(json, "taken"), kMostInputs);
  return {taken,
          count_in(at(json, "failed"), taken),
          count_in(at(json, "array")),
          count_in(at(json, "index")),
          hash_in(at(json, "stamp")),
          hash_in(at(json, "results"))};
}

Shape shape_in(const Value::List& row) {
  if (row.size() != 5) throw Damaged();
  return {count_in(row[0], INT32_MAX), count_in(row[1]),
          static_cast<int>(count_in(row[2], UINT16_MAX)), choice_in<DType>(row[3]),
          choice_in<Layout>(row[4])};
}

RunState state_in(const Value& json) {
  RunState state;
  state.boot = as<std::string>(at(json, "boot"));
  if (state.boot.size() > kBootLength ||
      state.boot.find_first_not_of("0123456789abcdef-") != std::string::npos) {
    throw Damaged();
  }
  state.written = mark_in(at(json, "written"));
  state.synced = mark_in(at(json, "synced"));
  if (!at(json, "row").is_null()) state.row = shape_in(as<Value::List>(at(json, "row")));
  if (!at(json, "result").is_null()) state.result = hash_in(at(json, "result"));
  state.overwrites = as<bool>(at(json, "overwrites"));
  state.job = {as<std::string>(at(json, "recipe")),
               {},
               count_in(at(json, "inputs")),
               hash_in(at(json, "keys")),
               json.find("has_auto_mode") != nullptr};
  for (const auto& [name, value] : as<Value::Object>(at(json, "options"))) {
    // Before there was a mode auto, "--mode" marked a run whose TIFF results were read natively.
    if (name != "--mode") state.job.options[name] = as<std::string>(value);
  }
  return state;
}

/// Steps are compared instead of texts, because a later release may write more parameters.
std::string recipe_difference(const RunJob& saved, const RunJob& now) {
  if (saved.recipe == now.recipe) return "";
  std::vector<Step> before;
  try {
    before = parse_recipe(saved.recipe);
  } catch (const Error& error) {
    return fmt::format("its recipe cannot be read ({})", error.what());
  }
  const std::vector<Step> after = parse_recipe(now.recipe);
  if (!saved.has_auto_mode && !before.empty() && !after.empty()) {
    auto* const old = before.front().get_if<Decode>();
    const auto* const current = after.front().get_if<Decode>();
    if (old != nullptr && current != nullptr && current->mode == Mode::kAuto &&
        (old->mode == Mode::kRgb || old->mode == Mode::kNative)) {
      old->mode = Mode::kAuto;
    }
    // The presets for Transformers' models have since come to turn files and whiten images.
    if (old != nullptr && current != nullptr && current->on_white) {
      old->on_white = true;
      old->orient = current->orient;
    }
  }
  const auto [was, is] = std::ranges::mismatch(before, after);
  if (was == before.end() && is == after.end()) return "";
  constexpr size_t kShownBytes = 300;
  return fmt::format("its recipe had {} where this one has {}",
                     was == before.end() ? "no step" : format_step(*was).substr(0, kShownBytes),
                     is == after.end() ? "no step" : format_step(*is).substr(0, kShownBytes));
}

}  // namespace

std::string format_run_head(const RunState& state) {
  const std::optional<Shape>& row = state.row;
  std::string head =
      to_json(Value::Object{{"pixlane_run", kStateVersion},
                            {"boot", state.boot},
                            {"written", mark_value(state.written)},
                            {"synced", mark_value(state.synced)},
                            {"row", row ? Value::List{row->height, row->width, row->channels,
                                                      word(row->dtype), word(row->layout)}
                                        : Value()},
                            {"result", state.result ? hash_value(*state.result) : Value()}});
  head.back() = ',';  // The object goes on after the head.
  head.resize(kRunHeadBytes - 1, ' ');
  return head + '\n';
}

std::string format_run_state(const RunState& state) {
  Value::Object options;
  for (const auto& [name, value] : state.job.options) options.push_back({name, value});
  Value::Object rest{{"overwrites", state.overwrites},
                     {"inputs", state.job.inputs},
                     {"keys", hash_value(state.job.keys)},
                     {"options", options},
                     {"recipe", state.job.recipe}};
  if (state.job.has_auto_mode) rest.push_back({"has_auto_mode", true});
  return format_run_head(state) + to_json(rest).substr(1) + '\n';
}

std::optional<RunState> parse_run_state(std::string_view text) try {
  Value json;
  try {
    json = parse_json(text);
  } catch (const Error&) {
    return std::nullopt;
  }
  const int64_t version = count_in(at(json, "pixlane_run"));
  if (version > kStateVersion) {
    fail("it is of version {}, but this release reads version {}; upgrade Pixlane", version,
         kStateVersion);
  }
  return state_in(json);
} catch (const Damaged&) {
  return std::nullopt;
}

uint64_t seed_of(const RunJob& job) {
  const auto seed = job.options.find("--seed");
  return seed == job.options.end() ? 0 : parse_whole_text<uint64_t>(seed->second).value_or(0);
}

std::string difference(const RunJob& saved, const RunJob& now,
                       FunctionRef<std::string(std::string_view)> spell) {
  std::vector<std::string> found;
  if (std::string text = recipe_difference(saved, now); !text.empty()) {
    found.push_back(std::move(text));
  }
  auto either = saved.options;
  either.insert(now.options.begin(), now.options.end());
  for (const auto& [flag, value] : either) {
    const auto shown = [&flag = flag](const RunJob& job) {
      return job.options.contains(flag) ? job.options.at(flag) : "the default";
    };
    if (shown(saved) == shown(now)) continue;
    std::string name = flag.substr(flag.starts_with("--") ? 2 : 0);
    std::ranges::replace(name, '-', '_');
    found.push_back(fmt::format("{} was {} and is now {}", spell(name), shown(saved), shown(now)));
  }
  if (saved.inputs != now.inputs) {
    found.push_back(fmt::format("it had {} inputs and this one has {}", saved.inputs, now.inputs));
  } else if (saved.keys != now.keys) {
    found.emplace_back("its inputs had other names or another order");
  }
  return fmt::format("{}", fmt::join(found, ", and "));
}

}  // namespace pixlane::detail
