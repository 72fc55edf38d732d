#include "cli/inputs.h"

#include <sys/stat.h>

#include <array>

#include "cli/console.h"
#include "core/fail.h"

namespace pixlane::cli {

using namespace detail;

namespace {

/// Parts are runs of neighbours, and the first few are longer by one.
int64_t start_of(int64_t part, int64_t parts, int64_t inputs) {
  return part * (inputs / parts) + std::min(part, inputs % parts);
}

}  // namespace

Inputs::Inputs(std::span<const std::string> arguments, const Part& part,
               const std::filesystem::path& passed_over)
    : SampleIndex(arguments, {.passed_over = passed_over}),
      first_argument_(arguments.front()),
      is_part_(part.is_given),
      first_(start_of(part.index, part.count, size())),
      end_(start_of(part.index + 1, part.count, size())) {}

void Inputs::check_found() const {
  constexpr size_t kMostShown = 10;
  const std::span all(warnings());
  for (const std::string& warning : all.first(std::min(all.size(), kMostShown))) {
    print_error(warning);
  }
  if (all.size() > kMostShown) {
    print_error(fmt::format("there are such warnings for {} more shards", all.size() - kMostShown));
  }
  if (size() == 0) fail<Error>("there are no images in {}", first_argument_);
}

std::string Inputs::json_of_part() const {
  if (!is_part_) return "";
  return fmt::format(R"(, "inputs": {}, "keys": "{:016x}", "range": [{}, {}])", size(),
                     hash_of_keys(), first_, end_);
}

bool Inputs::can_reread(int64_t index) const {
  std::error_code ignored;
  return !is_fault(index) && std::filesystem::is_regular_file(holder(index), ignored);
}

uint64_t Inputs::hash_of_keys() const {
  uint64_t hash = hash_of("");
  for (int64_t index = 0; index < size(); ++index) hash = hash_of(key(index) + '\0', hash);
  return hash;
}

uint64_t Inputs::stamp_of(const std::filesystem::path& file, int64_t number) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return 0;
  const std::array<int64_t, 4> facts{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                     number};
  return hash_of(as_text(std::as_bytes(std::span(facts))));
}

uint64_t hash_of(std::string_view bytes, uint64_t hash) {
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace pixlane::cli
