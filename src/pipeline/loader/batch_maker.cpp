#include "pipeline/loader/batch_maker.h"

#include "core/fail.h"
#include "exec/decode_share.h"
#include "pipeline/batch.h"
#include "pipeline/dispatcher.h"
#include "pipeline/program.h"

namespace pixlane::detail {

BatchMaker::BatchMaker(const Dataset& dataset, const Pipeline& pipeline,
                       const LoaderOptions& options)
    : pipeline_(pipeline),
      on_error_(options.on_error),
      cache_(dataset.facts().size.value_or(0), options.cache_bytes),
      files_(dataset.facts().size.value_or(0), options.device_cache_bytes) {
  if (!dataset.facts().size && (options.cache_bytes > 0 || options.device_cache_bytes > 0)) {
    fail("a cache in memory needs the number of samples; give shard_sizes, or use disk_cache");
  }
}

Batch BatchMaker::make(Records& records, std::span<const uint64_t> draws, uint64_t epoch) {
  Device* const device = Program::of(pipeline_).device();
  Device* const decoder =
      device != nullptr && decode_side(*device) != DecodeSide::kCpu ? device : nullptr;
  const BatchOptions options{.on_error = on_error_,
                             .indices = draws,
                             .epoch = epoch,
                             .targets = records.targets,
                             .labels = records.labels};
  const int64_t start = steady_nanoseconds();
  ActivityTimes of_threads{};
  Batch batch = run_batch(
      Program::of(pipeline_), records.names, options,
      [&](size_t i) { return supply(records, i, decoder); }, &of_threads);
  // The time on the clock is shared out as the threads spent theirs.
  const double scale = static_cast<double>(steady_nanoseconds() - start) /
                       static_cast<double>(1 + of_threads[0] + of_threads[1] + of_threads[2]);
  for (size_t i = 0; i < times_.size(); ++i) {
    times_[i] += static_cast<int64_t>(scale * static_cast<double>(of_threads[i]));
  }
  return batch;
}

LoaderTimes BatchMaker::times() const {
  const auto seconds = [&](Activity activity) {
    return 1e-9 * static_cast<double>(times_[static_cast<size_t>(activity)]);
  };
  return {seconds(Activity::kFetching), seconds(Activity::kDecoding), seconds(Activity::kSteps)};
}

Task BatchMaker::supply(Records& records, size_t i, Device* decoder) {
  const auto index = static_cast<int64_t>(records.indices[i]);
  const SampleSource file = records.read(i);
  if (std::holds_alternative<ImageView>(file)) return {file};
  if (const auto* entry = cache_.find(index)) return {CachedPixels{entry->pixels, entry->channels}};
  if (const ResidentJpeg* resident = files_.find(index)) {
    return {.source = file, .resident = resident};
  }
  // With weights a batch may have a sample twice, and only one thread may cache it.
  const auto before = std::span(records.indices).first(cache_.is_used() ? i : 0);
  if (cache_.is_used() && std::ranges::find(before, records.indices[i]) == before.end()) {
    if (const auto* entry = add_to_cache(index, file, !records.targets.empty())) {
      return {CachedPixels{entry->pixels, entry->channels}};
    }
  }
  return {.source = file,
          .resident = decoder != nullptr ? files_.add(index, file, *decoder) : nullptr};
}

const PixelCache::Entry* BatchMaker::add_to_cache(int64_t index, const SampleSource& file,
                                                  bool has_targets) try {
  PreparedSample sample(pipeline_.steps(), {.source = file, .stops_after_reading = true});
  // A profile and a resolution are read only for steps that go by them, and an entry has neither.
  const Metadata& metadata = sample.chain().metadata();
  if (!metadata.profile.empty() || metadata.pixel_aspect() != 1) return nullptr;
  // Nor does it say that it was read from a smaller copy of the picture.
  const bool needs_size = has_targets || Program::of(pipeline_).has_outputs();
  if (needs_size && sample.result().transform != kIdentity) return nullptr;
  const Channels channels = metadata.channels;
  return cache_.add(index, sample.result().shape, channels, [&](const MutableImageView& out) {
    Dispatcher(nullptr, 1).run(std::move(sample.chain()), sample.input(), out);
  });
} catch (const DecodeError&) {
  // The steps may need only a part that is sound. They must do as they would with no cache.
  return nullptr;
}

}  // namespace pixlane::detail
