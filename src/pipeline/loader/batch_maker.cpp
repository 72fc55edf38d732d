#include "pipeline/loader/batch_maker.h"

#include "pipeline/batch.h"
#include "pipeline/dispatcher.h"
#include "pipeline/program.h"

namespace pixlane::detail {

Batch BatchMaker::make(std::span<const uint64_t> indices, uint64_t epoch) {
  std::vector<Source> names;
  names.reserve(indices.size());
  for (const uint64_t index : indices) {
    names.emplace_back(std::filesystem::path(samples_.key(static_cast<int64_t>(index))));
  }
  Batch batch = run_batch(Program::of(pipeline_), names, {on_error_, indices, epoch},
                          [&](size_t i) { return supply(static_cast<int64_t>(indices[i])); });
  for (size_t& position : batch.positions) position = indices[position];
  for (Batch::Failure& failure : batch.errors) failure.position = indices[failure.position];
  return batch;
}

SampleSource BatchMaker::supply(int64_t index) {
  if (const Image* pixels = cache_.find(index)) return CachedPixels{*pixels};
  const StoredFile file = samples_.file(index);
  const Image* pixels = cache_.is_used() ? add_to_cache(index, file) : nullptr;
  return pixels != nullptr ? SampleSource(CachedPixels{*pixels}) : file;
}

const Image* BatchMaker::add_to_cache(int64_t index, const StoredFile& file) try {
  PreparedSample sample(pipeline_.steps(), {.source = file, .stops_after_reading = true});
  // Pixels alone would not say how many bits their file declares, which some steps go by.
  if (sample.result().white() != UINT16_MAX) return nullptr;
  return cache_.add(index, sample.result().shape, [&](const MutableImageView& out) {
    Dispatcher(nullptr, 1).run(std::move(sample.chain()), sample.input(), out);
  });
} catch (const DecodeError&) {
  // The steps may need only a part that is sound. They must do as they would with no cache.
  return nullptr;
}

}  // namespace pixlane::detail
