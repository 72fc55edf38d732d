// The C++ side of tests/python/test_front_ends.py. It uses only the public interface.
//
//   run_recipes OUTPUT FILE RECIPE...
//
// For each recipe it writes the result's bytes to OUTPUT/NAME.bytes, or its error to NAME.error.
#include <fstream>
#include <iostream>

#include "pixlane/pixlane.h"

int main(int argc, char** argv) try {
  const std::vector<std::filesystem::path> arguments(argv + 1, argv + argc);
  for (size_t i = 2; i < arguments.size(); ++i) {
    const std::string stem = arguments[0] / arguments[i].stem();
    try {
      const auto pipeline = pixlane::Pipeline::load(arguments[i], {.seed = 0});
      const pixlane::Image result = pipeline(arguments[1], {.index = 0});
      std::ofstream(stem + ".bytes")
          .write(reinterpret_cast<const char*>(result.data()), result.shape().bytes());
    } catch (const pixlane::Error& error) {
      std::ofstream(stem + ".error") << error.reason();
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
