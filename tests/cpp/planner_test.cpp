// That fusion really removes work. conformance_test.cpp shows that it keeps the bytes.
#include "pipeline/planner.h"

#include "ops/registry.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

Plan plan_for(const std::vector<Step>& steps, const Shape& source) {
  Chain chain(source);
  for (const Step& step : steps) lower(step, chain);
  const ImageView out(nullptr, chain.shape());
  return plan_fused(std::move(chain), ImageView(nullptr, source), out);
}

TEST(Planner, TheEvalPresetIsTwoStagesOnTheMiddleOfTheSource) {
  const Plan plan = plan_for(Pipeline::preset("imagenet-eval").steps(), {375, 500, 3});
  ASSERT_EQ(plan.stages.size(), 2U);
  EXPECT_EQ(plan.stages[0]->output(), (Shape{224, 224, 3}));
  EXPECT_EQ(plan.source, (Rect{23, 84, 329, 330}));
}

TEST(Planner, AFlipAfterAResizeCostsNoStage) {
  EXPECT_EQ(plan_for({Resize{64}, Flip{}, ToTensor{}}, {100, 100, 3}).stages.size(), 2U);
}

TEST(Planner, CropsAndFlipsBecomeOneCopy) {
  const Plan plan = plan_for(
      {Flip{}, Crop{1, 2, 50, 60}, Flip{Direction::kVertical}, Crop{0, 0, 5, 6}}, {80, 100, 3});
  EXPECT_EQ(plan.stages.size(), 1U);
  EXPECT_EQ(plan.source, (Rect{46, 92, 5, 6}));
}

TEST(Planner, AnImageTooLargeToHoldIsCroppedWithoutBeingMade) {
  const Pipeline pipeline({Resize{{1'000'000, 1'000'000}}, CenterCrop{8}});
  const Image flat = image_of({2, 2, 1}, {9, 9, 9, 9});
  EXPECT_THAT(bytes_of(pipeline(flat.view())),
              testing::AllOf(testing::SizeIs(64), testing::Each(9)));
}

TEST(Planner, TheLimitBetweenStepsGrowsWithTheSource) {
  const std::vector<Step> steps{Resize{{200'000, 200'000}}, Equalize{}, Resize{100}};
  EXPECT_NO_THROW(plan_for(steps, {100'000, 100'000, 1}));
  EXPECT_THROW(plan_for(steps, {10'000, 10'000, 1}), LimitError);
}

}  // namespace
}  // namespace pixlane::test
