#include "pipeline/loader/batch_maker.h"

#include "exec/decode_share.h"
#include "pipeline/batch.h"
#include "pipeline/dispatcher.h"
#include "pipeline/program.h"

namespace pixlane::detail {

Batch BatchMaker::make(std::span<const uint64_t> indices, std::span<const int64_t> labels,
                       uint64_t epoch) {
  std::vector<Source> names;
  names.reserve(indices.size());
  for (const uint64_t index : indices) {
    names.emplace_back(std::filesystem::path(samples_.key(static_cast<int64_t>(index))));
  }
  Device* const device = Program::of(pipeline_).device();
  Device* const decoder =
      device != nullptr && decode_side(*device) != DecodeSide::kCpu ? device : nullptr;
  Batch batch =
      run_batch(Program::of(pipeline_), names,
                {.on_error = on_error_, .indices = indices, .epoch = epoch, .labels = labels},
                [&](size_t i) { return supply(static_cast<int64_t>(indices[i]), decoder); });
  for (size_t& position : batch.positions) position = indices[position];
  for (Batch::Failure& failure : batch.errors) failure.position = indices[failure.position];
  return batch;
}

Task BatchMaker::supply(int64_t index, Device* decoder) {
  if (const auto* entry = cache_.find(index)) return {CachedPixels{entry->pixels, entry->channels}};
  const StoredFile file = samples_.file(index);
  if (const ResidentJpeg* resident = files_.find(index)) {
    return {.source = file, .resident = resident};
  }
  if (const auto* entry = cache_.is_used() ? add_to_cache(index, file) : nullptr) {
    return {CachedPixels{entry->pixels, entry->channels}};
  }
  return {.source = file,
          .resident = decoder != nullptr ? files_.add(index, file, *decoder) : nullptr};
}

const PixelCache::Entry* BatchMaker::add_to_cache(int64_t index, const StoredFile& file) try {
  PreparedSample sample(pipeline_.steps(), {.source = file, .stops_after_reading = true});
  // A profile and a resolution are read only for steps that go by them, and an entry has neither.
  const Metadata& metadata = sample.chain().metadata();
  if (!metadata.profile.empty() || metadata.pixel_aspect() != 1) return nullptr;
  const Channels channels = metadata.channels;
  return cache_.add(index, sample.result().shape, channels, [&](const MutableImageView& out) {
    Dispatcher(nullptr, 1).run(std::move(sample.chain()), sample.input(), out);
  });
} catch (const DecodeError&) {
  // The steps may need only a part that is sound. They must do as they would with no cache.
  return nullptr;
}

}  // namespace pixlane::detail
