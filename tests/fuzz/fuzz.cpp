// pixlane_fuzz --target=NAME [libFuzzer's options] FOLDER or FILE. Without a target, it lists them.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <span>

#include "core/os/file.h"
#include "targets.h"

namespace {

pixlane::test::FuzzTarget target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer fixes these names.

/// Writes the seeds into the folder.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::span<char* const> words(*argv, *argc);
  const auto targets = pixlane::test::fuzz_targets();
  for (const auto& each : targets) {
    if (std::ranges::count(words, "--target=" + each.name) > 0) target = each;
  }
  if (!target.parse) {
    for (const auto& each : targets) std::cout << each.name << '\n';
    std::cout.flush();
    std::_Exit(words.size() == 1 ? 0 : 2);
  }
  const std::filesystem::path corpus = words.back();
  for (size_t i = 0; i < target.seeds.size() && std::filesystem::is_directory(corpus); ++i) {
    pixlane::detail::write_file(corpus / std::to_string(i),
                                pixlane::detail::as_bytes(target.seeds[i]));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target.parse({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
