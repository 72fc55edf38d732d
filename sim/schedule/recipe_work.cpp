#include "schedule/recipe_work.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/fail.h"
#include "core/numbers.h"
#include "ops/registry.h"
#include "pipeline/planner.h"
#include "pipeline/reading.h"
#include "pixlane/files.h"
#include "pixlane/pipeline.h"
#include "schedule/costs.h"
#include "stages/adjust/adjust.h"
#include "stages/resample/resample.h"
#include "stages/warp/warp.h"

namespace pixlane::sim {

using namespace detail;

namespace {

/// Some of a recipe's steps, in a row.
struct Stretch {
  Shape input;
  RandomKey key;
  int64_t earlier_draws = 0;  ///< How many random steps come before them.
  std::vector<Step> steps{};
  std::deque<StepFacts> facts{};

  [[nodiscard]] Chain chain() const {
    Chain chain(input, key);
    for (int64_t i = 0; i < earlier_draws; ++i) chain.random();
    for (size_t i = 0; i < steps.size(); ++i) {
      chain.set_origin(facts[i].name);
      lower(steps[i], chain);
    }
    return chain;
  }

  [[nodiscard]] Plan plan(const Rect& result) const {
    Chain all = chain();
    all.cut({result});
    const Shape out = all.shape();
    return plan_fused(std::move(all), ImageView(nullptr, input), ImageView(nullptr, out));
  }

  [[nodiscard]] StepFacts facts_of(const Stage& stage) const {
    const auto is_its = [&](const StepFacts& each) {
      return each.name.data() == stage.origin().data();
    };
    const auto found = std::ranges::find_if(facts, is_its);
    return found != facts.end() ? *found : StepFacts{};
  }
};

bool is_warp(const std::unique_ptr<Stage>& stage) {
  return dynamic_cast<const WarpStage*>(stage.get()) != nullptr;
}

/// At a horizon the corners say nothing, so every pixel is asked. A spare one covers rounding.
Rect reach_of(const SourceMap& map, const Rect& block) {
  if (map.is_steady) return map.reach_of(block);
  std::optional<Rect> reach;
  for (int64_t y = 0; y < block.height; ++y) {
    for (int64_t x = 0; x < block.width; ++x) {
      const auto at = map.exactly(y, x);
      if (!at) continue;
      const Rect near{static_cast<int64_t>(at->y) - 1, static_cast<int64_t>(at->x) - 1, 3, 3};
      reach = box_around(reach.value_or(near), near);
    }
  }
  return reach.value_or(Rect{});
}

/// To the library a warp needs all of its input. A tile needs only what its corners enclose.
Rect footprint_of(const WarpStage& warp) {
  const Shape& in = warp.input();
  const Rect reach = reach_of(warp.map(), Rect::of(warp.output()));
  const int64_t halo = warp.request().taps() / 2;
  const int64_t top = std::clamp<int64_t>(reach.top - halo, 0, in.height - 1);
  const int64_t left = std::clamp<int64_t>(reach.left - halo, 0, in.width - 1);
  return {top, left, std::clamp(reach.bottom() + halo, top + 1, in.height) - top,
          std::clamp(reach.right() + halo, left + 1, in.width) - left};
}

int64_t room_of(const Shape& shape) { return round_up<int64_t>(shape.bytes(), 16); }

/// Steps that run one after another on a tile. A warp can only be the first.
class FusedPass final : public Pass {
 public:
  FusedPass(const std::string& name, Stretch stretch, const VectorSpec& spec)
      : Pass(name, stretch.input, stretch.chain().shape()),
        stretch_(std::move(stretch)),
        spec_(spec) {}

  [[nodiscard]] Tile tile(const Rect& result) const override {
    const Plan plan = stretch_.plan(result);
    Tile tile{source_of(plan), result};
    Shape in = Cut{tile.source}.shape(input);
    for (size_t i = 0; i < plan.stages.size(); ++i) {
      const Stage& stage = *plan.stages[i];
      const Shape out = output_of(plan, i, tile);
      const StepFacts facts = stretch_.facts_of(stage);
      const auto cycles = cycles_of(stage, in, out, facts, spec_);
      if (!cycles) fail("the simulator has no model of {}", facts.name);
      tile.cycles += *cycles;
      if (i + 1 < plan.stages.size()) tile.scratch_bytes += room_of(out);
      in = out;
    }
    return tile;
  }

  void compute(const Tile& tile, const ImageView& in, std::byte* scratch,
               const MutableImageView& out) override {
    const Plan plan = stretch_.plan(tile.result);
    ImageView from = in;
    for (size_t i = 0; i < plan.stages.size(); ++i) {
      const Stage& stage = *plan.stages[i];
      const MutableImageView to =
          i + 1 < plan.stages.size() ? MutableImageView(scratch, output_of(plan, i, tile)) : out;
      if (is_warp(plan.stages[i])) {  // It finds the footprint where that is in the whole.
        from.data = from.at(-tile.source.top, -tile.source.left);
        from.shape = stage.input();
      }
      stage.reference(from, to);
      scratch += room_of(to.shape);
      from = to;
    }
  }

 private:
  static Rect source_of(const Plan& plan) {
    const auto warp = std::ranges::find_if(plan.stages, is_warp);
    return warp == plan.stages.end() ? plan.source
                                     : footprint_of(dynamic_cast<const WarpStage&>(**warp));
  }

  /// A warp's step may premultiply before it, which the footprint alone needs.
  static Shape output_of(const Plan& plan, size_t i, const Tile& tile) {
    const Shape& planned = plan.stages[i]->output();
    const bool is_before = std::ranges::any_of(std::span(plan.stages).subspan(i + 1), is_warp);
    return is_before ? Cut{tile.source}.shape(planned) : planned;
  }

  Stretch stretch_;
  VectorSpec spec_;
};

/// Contrast, which needs the whole picture's mean, is two passes over strips of whole rows. Only
/// its running sum is outside the simulated memories.
class SurveyPass final : public Pass {
 public:
  SurveyPass(std::shared_ptr<Stage> stage, std::shared_ptr<Survey> survey, const StepFacts& facts,
             const VectorSpec& spec, bool applies)
      : Pass(facts.name + (applies ? "" : "'s mean"), stage->input(), stage->output()),
        stage_(std::move(stage)),
        survey_(std::move(survey)),
        facts_(facts),
        spec_(spec) {
    stores = applies;
    facts_.only_surveys = !applies;
    grain = {1, input.width};
  }

  [[nodiscard]] Tile tile(const Rect& result) const override {
    const Shape shape = Cut{result}.shape(input);
    const auto cycles = cycles_of(*stage_, shape, shape, facts_, spec_);
    if (!cycles) fail("the simulator has no model of {}", facts_.name);
    return {result, result, 0, *cycles};
  }

  void compute(const Tile& tile, const ImageView& in, std::byte* /*scratch*/,
               const MutableImageView& out) override {
    Strip strip(in, tile.source.top);
    Workspace workspace{.survey = survey_.get()};
    stores ? stage_->run(strip, tile.result.top, out, workspace)
           : survey_->add(strip, tile.source.top, tile.source.bottom());
  }

  void finish() override {
    if (!stores) survey_->finish();
  }

 private:
  class Strip final : public RowSource {
   public:
    Strip(const ImageView& view, int64_t top) : view_(view), top_(top) {}
    ImageView rows(int64_t top, int64_t count) override {
      return rows_of(view_, top - top_, count);
    }

   private:
    ImageView view_;
    int64_t top_;
  };

  std::shared_ptr<Stage> stage_;
  std::shared_ptr<Survey> survey_;
  StepFacts facts_;
  VectorSpec spec_;
};

/// `alone` has one step. The halo of its middle pixel tells a resize's taps.
StepFacts find_facts(const Stretch& alone) {
  const Step& step = alone.steps.front();
  StepFacts facts{std::string(operator_of(step).name)};
  facts.is_separable =
      !any_step({&step, 1}, [](const Step& each) { return each.get_if<Filter2D>() != nullptr; });
  const Shape out = alone.chain().shape();
  for (const auto& stage : alone.plan({out.height / 2, out.width / 2, 1, 1}).stages) {
    if (dynamic_cast<const ResampleStage*>(stage.get()) == nullptr) continue;
    facts.taps = {std::max(facts.taps[0], stage->input().height),
                  std::max(facts.taps[1], stage->input().width)};
  }
  return facts;
}

class Splitter {
 public:
  Splitter(Work& work, const RandomKey& key, const VectorSpec& spec)
      : work_(work), spec_(spec), open_{interleaved(work.input.shape()), key} {}

  void add(const Step& step) {
    const std::string name(operator_of(step).name);
    if (ends_in_measure({&step, 1})) fail("the simulator has no model of {}", name);
    Stretch alone{interleaved(open_.chain().shape()), open_.key, draws_, {step}, {{name}}};
    alone.facts = {find_facts(alone)};
    if (operator_of(step).role == Role::kRandom) ++draws_;
    Plan whole = alone.plan(Rect::of(alone.chain().shape()));
    const bool surveys = std::ranges::any_of(whole.stages, &Stage::surveys);
    if (surveys || std::ranges::any_of(whole.stages, is_warp)) close(alone.earlier_draws);
    if (!surveys) {
      open_.steps.push_back(step);
      open_.facts.push_back(alone.facts.front());
      return;
    }
    for (std::unique_ptr<Stage>& planned : whole.stages) {
      if (dynamic_cast<const AdjustStage*>(planned.get()) == nullptr) {
        fail("the simulator has no model of {}", name);
      }
      const std::shared_ptr<Stage> stage = std::move(planned);
      const std::shared_ptr<Survey> survey = stage->start_survey();
      for (const bool applies : {false, true}) {
        work_.passes.push_back(
            std::make_unique<SurveyPass>(stage, survey, alone.facts.front(), spec_, applies));
      }
    }
    open_.earlier_draws = draws_;
  }

  /// Ends the open pass. If there is no other, one with no steps is a copy.
  void close(int64_t draws, bool is_last = false) {
    if (open_.steps.empty() && (!is_last || !work_.passes.empty())) return;
    std::string name;
    for (const StepFacts& facts : open_.facts) name += (name.empty() ? "" : ", ") + facts.name;
    const Stretch next{interleaved(open_.chain().shape()), open_.key, draws};
    work_.passes.push_back(std::make_unique<FusedPass>(name.empty() ? "copy" : name,
                                                       std::exchange(open_, next), spec_));
  }

 private:
  Work& work_;
  VectorSpec spec_;
  Stretch open_;
  int64_t draws_ = 0;
};

}  // namespace

Work recipe_work(const std::vector<Step>& steps, const std::filesystem::path& file, uint64_t seed,
                 const VectorSpec& spec) {
  const Pipeline pipeline(steps, {.seed = seed});
  Work work;
  // A step after the decoding makes it give what steps take, and not inks.
  work.input = Pipeline({decode_of(steps), Pad{}})(file);
  work.expected = pipeline(file, {.index = 0});
  Splitter splitter(work, {seed, 0, 0, 0}, spec);
  for (const Step& step : steps) {
    if (step.get_if<Decode>() == nullptr) splitter.add(step);
  }
  splitter.close(0, true);
  return work;
}

}  // namespace pixlane::sim
