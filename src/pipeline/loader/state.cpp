#include "pipeline/loader/state.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

using Json = nlohmann::json;

constexpr int kStateVersion = 1;
constexpr size_t kMaxStateBytes = 4096;

}  // namespace

// The two 64-bit keys are text, which survives JavaScript and tensors of int64.
std::string format_state(const LoaderState& state) {
  return fmt::format(R"({{"pixlane_loader": {}, "epoch": {}, "position": {}, "samples": {}, )"
                     R"("fingerprint": "{:016x}", "seed": "{}", "shuffle": {}, "world_size": {}}})",
                     kStateVersion, state.epoch, state.position, state.samples, state.fingerprint,
                     state.seed, state.shuffle, state.world_size);
}

LoaderState parse_state(std::string_view text, const LoaderState& own) {
  const Json saved = text.size() <= kMaxStateBytes
                         ? Json::parse(text, nullptr, /*allow_exceptions=*/false)
                         : Json();
  if (!saved.is_object() || !saved.contains("pixlane_loader")) {
    fail("the state is not a Pixlane loader's");
  }
  if (saved["pixlane_loader"] != kStateVersion) {
    fail("the state is of version {}, but this release reads version {}; upgrade Pixlane",
         saved["pixlane_loader"].dump(), kStateVersion);
  }
  const Json expected = Json::parse(format_state(own));
  for (const auto& [key, value] : expected.items()) {
    if (!saved.contains(key) || saved[key].type() != value.type()) {
      fail("the state's {} is missing or damaged", key);
    }
  }
  LoaderState state = own;
  state.epoch = saved["epoch"];
  state.position = std::min(saved["position"].get<uint64_t>(), own.samples);
  const bool is_finished =
      state.position >=
      divide_up(own.samples,
                std::clamp<uint64_t>(saved["world_size"].get<uint64_t>(), 1, INT32_MAX));
  if (is_finished && saved["world_size"] != own.world_size) state.position = own.samples;
  for (const char* key : {"samples", "seed", "shuffle", "world_size"}) {
    // Between epochs, the samples can be dealt out anew.
    if (saved[key] == expected[key] ||
        ((state.position == 0 || is_finished) && key == std::string_view("world_size"))) {
      continue;
    }
    fail(
        "the state has {} = {}, but this loader has {}; to go on anyway, start an epoch with "
        "set_epoch",
        key, saved[key].dump(), expected[key].dump());
  }
  if (saved["fingerprint"] != expected["fingerprint"]) {
    fail(
        "the state is of other files or labels, or of another order of them; to go on anyway, "
        "start an epoch with set_epoch");
  }
  return state;
}

}  // namespace pixlane::detail
