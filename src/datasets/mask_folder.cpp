#include "datasets/mask_folder.h"

#include <fmt/format.h>

#include <unordered_map>

#include "codecs/codec.h"
#include "datasets/folders.h"
#include "pixlane/error.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

struct Candidates {
  std::vector<std::string> masks;
  std::string owner;
};

std::string without_ending(fs::path path) { return path.replace_extension(); }

}  // namespace

std::vector<std::string> find_masks(const fs::path& folder, int64_t count,
                                    FunctionRef<std::string(int64_t)> image_at) {
  std::unordered_map<std::string, Candidates> by_stem;
  walk_folder(folder, {}, [&](const fs::path& path, const std::string& relative, fs::file_type) {
    if (has_image_extension(path)) by_stem[without_ending(relative)].masks.push_back(path);
  });
  const auto candidates_of = [&](const std::string& image) -> Candidates& {
    for (std::string stem = without_ending(image);; stem.erase(0, stem.find('/') + 1)) {
      if (const auto found = by_stem.find(stem); found != by_stem.end()) return found->second;
      if (stem.find('/') == std::string::npos) {
        throw InvalidArgument(image, fmt::format("{} has no mask of that name", folder.native()));
      }
    }
  };
  std::vector<std::string> found;
  for (int64_t index = 0; index < count; ++index) {
    const std::string image = image_at(index);
    auto& [masks, owner] = candidates_of(image);
    if (masks.size() > 1) {
      throw InvalidArgument(image, fmt::format("it has two masks, {} and {}", masks[0], masks[1]));
    }
    if (!owner.empty() && owner != image) {
      throw InvalidArgument(masks[0],
                            fmt::format("it would be the mask of both {} and {}", owner, image));
    }
    owner = image;
    found.push_back(masks[0]);
  }
  return found;
}

}  // namespace pixlane::detail
