#include "jobs/inputs.h"

#include "core/hash.h"
#include "core/os/file_status.h"

namespace pixlane::detail {
namespace {

/// The first few parts are longer by one input.
int64_t start_of(int64_t part, int64_t parts, int64_t inputs) {
  return part * (inputs / parts) + std::min(part, inputs % parts);
}

}  // namespace

Inputs::Inputs(std::span<const std::string> arguments, const std::optional<Shard>& shard,
               const std::filesystem::path& passed_over)
    : SampleIndex(arguments, {.passed_over = passed_over}),
      first_(shard ? start_of(shard->index, shard->count, size()) : 0),
      end_(shard ? start_of(shard->index + 1, shard->count, size()) : size()) {}

bool Inputs::can_reread(int64_t index) const {
  std::error_code ignored;
  return !is_fault(index) && std::filesystem::is_regular_file(holder(index), ignored);
}

uint64_t Inputs::hash_of_keys() const {
  Hash hash;
  for (int64_t index = 0; index < size(); ++index) hash.add(key(index)).add(0);
  return hash.value();
}

uint64_t Inputs::stamp_of(const std::filesystem::path& file, int64_t number) {
  const std::optional<FileStatus> status = status_of(file);
  if (!status) return 0;
  const std::array facts{status->bytes, status->written_seconds, status->written_nanoseconds,
                         number};
  return hash_of(as_text(std::as_bytes(std::span(facts))));
}

}  // namespace pixlane::detail
