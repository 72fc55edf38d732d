// The libFuzzer target; see `make fuzz`.
#include <filesystem>

#include "mesh_parsers.h"
#include "parsers.h"
#include "print_parsers.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer fixes these names.

/// Writes the seeds into the corpus folder, which is the last argument.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const auto& seeds :
       {pixlane::test::fuzz_seeds(), pixlane::test::loader_fuzz_seeds(),
        pixlane::test::strip_fuzz_seeds(), pixlane::test::run_state_fuzz_seeds(),
        pixlane::test::print_fuzz_seeds(), pixlane::test::mesh_fuzz_seeds(),
        pixlane::test::kernel_fuzz_seeds()}) {
    for (const std::string& seed : seeds) {
      pixlane::detail::write_file(corpus / std::to_string(number++),
                                  pixlane::detail::as_bytes(seed));
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pixlane::test::parse_anything({reinterpret_cast<const char*>(data), size});
  pixlane::test::parse_for_loader({reinterpret_cast<const char*>(data), size});
  pixlane::test::parse_as_strip({reinterpret_cast<const char*>(data), size});
  pixlane::test::parse_as_run_state({reinterpret_cast<const char*>(data), size});
  pixlane::test::parse_as_mesh({reinterpret_cast<const char*>(data), size});
  pixlane::test::parse_as_kernel({reinterpret_cast<const char*>(data), size});
  pixlane::test::parse_for_printing({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
