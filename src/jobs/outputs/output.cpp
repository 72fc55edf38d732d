#include "jobs/outputs/output.h"

#include "core/fail.h"
#include "core/hash.h"

namespace pixlane::detail {

namespace fs = std::filesystem;

bool is_fault_of_input(const Error& error, const Inputs& inputs, int64_t index) {
  if (!is_of_one_sample(error) || dynamic_cast<const OutputExists*>(&error) != nullptr) {
    return false;
  }
  const auto* of_file = dynamic_cast<const FileError*>(&error);
  if (of_file == nullptr || of_file->path() == inputs.key(index)) return true;
  // A full disk is no fault of the input, but a name from a shard may be too long for any disk.
  return of_file->code() == std::errc::filename_too_long && inputs.is_member(index);
}

fs::path beside(const fs::path& output, std::string_view ending) {
  const fs::path target = AtomicFile::target_of(output);
  std::string name = AtomicFile::temporary_stem(target);
  if (const std::string whole = target.filename(); !name.ends_with(whole)) {
    name += fmt::format("-{:016x}", hash_of(whole));
  }
  return name.append(ending);
}

}  // namespace pixlane::detail
