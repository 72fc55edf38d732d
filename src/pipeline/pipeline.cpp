#include "pixlane/pipeline.h"

#include "core/fail.h"
#include "core/os/file.h"
#include "ops/registry.h"
#include "pipeline/call.h"
#include "pipeline/presets.h"
#include "pipeline/program.h"
#include "pipeline/recipe.h"

namespace pixlane {

using namespace detail;

namespace {

void refuse_joined_results(const Program& program) {
  if (program.has_outputs()) {
    fail("the pipeline makes named outputs; call its outputs or its batch");
  }
  if (program.batch_steps().empty()) return;
  fail("{} works on a batch, so it needs a pipeline's batch or a loader",
       operator_of(program.batch_steps().front()).name);
}

Call call_of(Program& program, const Source& source, const Sample& sample) {
  if (program.views() > 0) fail("the pipeline makes several views; call its views or its batch");
  refuse_joined_results(program);
  return {
      program.steps(), source, program.device(),
      sample.index ? program.key(*sample.index, sample.epoch) : program.next_keys(1, sample.epoch),
      program.options().threads};
}

/// Views and targets have several results, which a batch has room for.
Batch batch_of_one(const Pipeline& pipeline, const Source& source, const Sample& sample,
                   std::span<const Targets> targets) {
  refuse_joined_results(Program::of(pipeline));
  const uint64_t index = sample.index.value_or(0);
  return pipeline.batch(
      {&source, 1},
      {.indices = {&index, sample.index ? 1U : 0U}, .epoch = sample.epoch, .targets = targets});
}

std::string_view within_limit(std::string_view recipe) {
  if (std::ssize(recipe) > kMaxRecipeBytes) {
    fail<LimitError>("the recipe is larger than the limit of {} bytes", kMaxRecipeBytes);
  }
  return recipe;
}

}  // namespace

Pipeline::Pipeline(std::vector<Step> steps, const PipelineOptions& options)
    : program_(std::make_shared<Program>(std::move(steps), options)) {}

Pipeline Pipeline::preset(std::string_view name, const PipelineOptions& options) {
  return Pipeline(preset_steps(name), options);
}

Pipeline Pipeline::load(const std::filesystem::path& recipe, const PipelineOptions& options) {
  const std::string text = read_text(recipe, kMaxRecipeBytes);
  std::vector<Step> steps;
  try {
    steps = parse_recipe(text, recipe.parent_path());
  } catch (...) {
    rethrow_from(recipe.native());
  }
  return Pipeline(std::move(steps), options);
}

Pipeline Pipeline::from_json(std::string_view recipe, const PipelineOptions& options) {
  return Pipeline(parse_recipe(within_limit(recipe)), options);
}

void Pipeline::save(const std::filesystem::path& recipe) const {
  write_file(recipe, as_bytes(within_limit(to_json())));
}

std::string Pipeline::to_json() const { return format_recipe(steps()); }

const std::vector<Step>& Pipeline::steps() const { return program_->steps(); }

const PipelineOptions& Pipeline::options() const { return program_->options(); }

uint64_t Pipeline::seed() const { return program_->seed(); }

Image Pipeline::operator()(const Source& source, const Sample& sample) const {
  return call_of(*program_, source, sample).run(program_->device());
}

void Pipeline::operator()(const Source& source, const Sample& sample,
                          const MutableImageView& out) const {
  call_of(*program_, source, sample).run(out);
}

Annotated Pipeline::with_targets(const Source& source, const Targets& targets,
                                 const Sample& sample) const {
  if (program_->views() > 0) fail("the pipeline makes several views; call its batch");
  Batch batch = batch_of_one(*this, source, sample, {&targets, 1});
  return {std::move(batch.images.front()), std::move(batch.targets.front())};
}

std::vector<Image> Pipeline::views(const Source& source, const Sample& sample) const {
  Batch batch = batch_of_one(*this, source, sample, {});
  for (Batch& view : batch.views) batch.images.push_back(std::move(view.images.front()));
  return std::move(batch.images);
}

}  // namespace pixlane
