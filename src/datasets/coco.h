// The boxes in COCO's JSON.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "pixlane/targets.h"

namespace pixlane::detail {

struct Coco {
  struct Image {
    std::string file;
    std::optional<Size> size{};
    std::vector<Box> boxes{};  ///< Those of crowds are left out.
    std::vector<int64_t> labels{};
    std::vector<Value> fields{};  ///< The members of its entry that were asked for.
  };

  std::vector<Image> images;
  /// Each category's name is at its id.
  std::vector<std::string> classes;
};

/// This goes by the name alone.
bool is_coco(std::string_view path);

/// Outlines are never held, since they are most of the file.
Coco parse_coco(std::string text, std::span<const std::string> fields);
Coco read_coco(const std::filesystem::path& path, std::span<const std::string> fields);

/// Throws if none of the first images is in `folder`.
void check_images_exist(const Coco& coco, const std::filesystem::path& path,
                        const std::filesystem::path& folder);

}  // namespace pixlane::detail
