// Runs a recipe over image files, and writes the stacked results' raw bytes to standard output.
//
//   preprocess recipe.json a.jpg b.jpg > tensors.bin
#include <pixlane/pixlane.h>

#include <exception>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: preprocess RECIPE IMAGE...\n";
    return 2;
  }
  // With a seed, a recipe that has random steps gives the same bytes on every run.
  const auto pipeline = pixlane::Pipeline::load(argv[1], {.seed = 0});
  const std::vector<pixlane::Source> files(argv + 2, argv + argc);
  const pixlane::Batch batch = pipeline.batch(files);
  if (!batch.stacked) {
    std::cerr << "the results differ in size\n";
    return 1;
  }
  std::cout.write(reinterpret_cast<const char*>(batch.images.front().data()),
                  batch.stacked->bytes() * std::ssize(batch.images));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
