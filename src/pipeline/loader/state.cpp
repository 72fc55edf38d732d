#include "pipeline/loader/state.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"
#include "core/json.h"
#include "core/numbers.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

constexpr int kStateVersion = 1;
constexpr size_t kMaxStateBytes = 4096;

// The two 64-bit numbers are saved as text, which survives JavaScript and tensors of int64.
Value::Object members_of(const LoaderState& state) {
  return {{"pixlane_loader", kStateVersion},
          {"epoch", state.epoch},
          {"position", state.position},
          {"samples", state.samples},
          {"fingerprint", fmt::format("{:016x}", state.fingerprint)},
          {"seed", fmt::to_string(state.seed)},
          {"shuffle", state.shuffle},
          {"world_size", state.world_size}};
}

/// Returns null if the text is not JSON.
Value parse_or_null(std::string_view text) try {
  return text.size() <= kMaxStateBytes ? parse_json(text) : Value();
} catch (const Error&) {
  return {};
}

const Value& member(const Value& state, std::string_view name) {
  const Value* value = state.find(name);
  if (value == nullptr) fail("the state's {} is missing or damaged", name);
  return *value;
}

/// Returns a whole number that is not negative. It may have been saved as text.
uint64_t number(const Value& state, std::string_view name) {
  const Value& value = member(state, name);
  const auto* text = value.get_if<std::string>();
  const auto parsed = parse_whole_text<uint64_t>(text != nullptr ? *text : to_json(value));
  if (!parsed) fail("the state's {} is missing or damaged", name);
  return *parsed;
}

}  // namespace

std::string format_state(const LoaderState& state) {
  Value::Object members = members_of(state);
  if (state.holds_back) members.push_back({"holds_back", true});
  return to_json(members);
}

LoaderState parse_state(std::string_view text, const LoaderState& own, bool adopts_seed) {
  const Value saved = parse_or_null(text);
  const Value* version = saved.find("pixlane_loader");
  if (version == nullptr) fail("the state is not a Pixlane loader's");
  if (*version != kStateVersion) {
    fail("the state is of version {}, but this release reads version {}; upgrade Pixlane",
         to_json(*version), kStateVersion);
  }
  LoaderState state = own;
  state.epoch = number(saved, "epoch");
  const uint64_t most = own.samples > 0 ? own.samples : (uint64_t{1} << 60) / own.world_size;
  state.position = std::min(number(saved, "position"), most);
  if (adopts_seed) state.seed = number(saved, "seed");
  const uint64_t world_size = std::clamp<uint64_t>(number(saved, "world_size"), 1, INT32_MAX);
  const bool is_finished = own.samples > 0 && state.position >= divide_up(own.samples, world_size);
  if (is_finished && world_size != own.world_size) state.position = own.samples;
  const Value* holds_back = saved.find("holds_back");
  state.holds_back = holds_back != nullptr && *holds_back == Value(true) && !is_finished &&
                     state.position > 0 &&
                     (own.samples == 0 || state.position == own.samples / world_size);

  const Value expected = members_of(state);
  for (const std::string_view name : {"samples", "seed", "shuffle", "world_size"}) {
    // Between epochs, the samples can be dealt out anew.
    if (name == "world_size" && (state.position == 0 || is_finished)) continue;
    if (member(saved, name) == member(expected, name)) continue;
    fail(
        "the state has {} = {}, but this loader has {}; to go on anyway, start an epoch with "
        "set_epoch",
        name, to_json(member(saved, name)), to_json(member(expected, name)));
  }
  if (member(saved, "fingerprint") != member(expected, "fingerprint")) {
    fail(
        "the state is of other files or labels, or of another order of them; to go on anyway, "
        "start an epoch with set_epoch");
  }
  return state;
}

}  // namespace pixlane::detail
