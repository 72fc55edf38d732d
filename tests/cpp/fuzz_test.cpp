// The fuzzer's targets on seeded mutations, and the faults that it has found.
#include "../fuzz/targets.h"
#include "jobs/resume/state.h"
#include "support.h"

namespace pixlane::test {
namespace {

std::string mutated(std::string bytes, Dice& dice) {
  for (int64_t changes = dice.between(1, 3); changes > 0 && !bytes.empty(); --changes) {
    const auto at = static_cast<size_t>(dice.between(0, std::ssize(bytes) - 1));
    if (dice.one_in(4)) {
      bytes.erase(at, 1);
    } else {
      bytes[at] = static_cast<char>(dice.one_in(2) ? dice.between(0, 255) : dice.between('0', '9'));
    }
  }
  return bytes;
}

TEST(FuzzTargets, TakeTheirSeedsAndSurviveMutations) {
  for (const FuzzTarget& target : fuzz_targets()) {
    SCOPED_TRACE(target.name);
    for (const std::string& seed : target.seeds) EXPECT_TRUE(target.parse(seed)) << seed;
    Dice dice(8);
    std::array<int, 2> outcomes{};
    for (size_t i = 0; i < 3000; ++i) {
      ++outcomes[target.parse(mutated(target.seeds[i % target.seeds.size()], dice)) ? 1 : 0];
    }
    EXPECT_THAT(outcomes, testing::Each(testing::Gt(30)));
  }
}

TEST(RunState, ThatIsCutShortIsNone) {
  detail::RunState state;
  state.job.recipe = Pipeline({Flip{}}).to_json();
  const std::string text = detail::format_run_state(state);
  EXPECT_EQ(detail::parse_run_state(text), state);
  for (size_t length = 0; length + 1 < text.size(); ++length) {
    std::optional<detail::RunState> read;
    succeeds([&] { read = detail::parse_run_state(text.substr(0, length)); });
    EXPECT_FALSE(read) << length;
  }
}

}  // namespace
}  // namespace pixlane::test
