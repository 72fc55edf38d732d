#include "pipeline/loader/batch_maker.h"

#include "datasets/shard.h"
#include "pipeline/batch.h"
#include "pipeline/decode.h"
#include "pipeline/dispatcher.h"
#include "pipeline/program.h"
#include "pipeline/task.h"

namespace pixlane::detail {

Batch BatchMaker::make(std::span<const uint64_t> indices, uint64_t epoch) {
  std::vector<Source> names;
  names.reserve(indices.size());
  for (const uint64_t index : indices) {
    names.emplace_back(std::filesystem::path(samples_.key(static_cast<int64_t>(index))));
  }
  Batch batch = run_batch(Program::of(pipeline_), names, {on_error_, indices, epoch},
                          [&](size_t i, FunctionRef<void(const Source&)> use) {
                            supply(static_cast<int64_t>(indices[i]), names[i], use);
                          });
  if (samples_.has_labels()) batch.labels.emplace();
  for (size_t& position : batch.positions) {
    position = indices[position];
    if (batch.labels) batch.labels->push_back(samples_.label(static_cast<int64_t>(position)));
  }
  for (Batch::Failure& failure : batch.errors) failure.position = indices[failure.position];
  return batch;
}

void BatchMaker::supply(int64_t index, const Source& name, FunctionRef<void(const Source&)> use) {
  if (const Image* pixels = cache_.find(index)) {
    use(pixels->view());
  } else if (const auto member = samples_.member(index)) {
    ShardFile shard(member->shard);
    supply_through_cache(index, shard.read(member->extent), use);
  } else {
    supply_through_cache(index, name, use);
  }
}

void BatchMaker::supply_through_cache(int64_t index, const Source& encoded,
                                      FunctionRef<void(const Source&)> use) {
  if (!cache_.is_used()) {
    use(encoded);
    return;
  }
  const std::span<const Step> steps = pipeline_.steps();
  const OpenImage file(encoded, decode_step(steps));
  Chain chain(file.decoder().shape());
  file.lower(chain, only_reads(steps));
  // Pixels alone would not say how many bits their file declares, which some steps go by.
  if (chain.white() != UINT16_MAX) {
    use(file.bytes());
    return;
  }
  const Image* pixels = nullptr;
  try {
    pixels = cache_.add(index, Shape(chain.shape()), [&](const MutableImageView& out) {
      Dispatcher(nullptr, 1).run(std::move(chain), &file.decoder(), out);
    });
  } catch (const DecodeError&) {  // NOLINT(bugprone-empty-catch)
    // The steps may need only a part that is sound. They must do as they would with no cache.
  }
  use(pixels != nullptr ? Source(pixels->view()) : Source(file.bytes()));
}

}  // namespace pixlane::detail
