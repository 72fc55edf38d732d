#include "pipeline/presets.h"

#include <utility>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

std::vector<std::pair<std::string_view, std::vector<Step>>> presets() {
  const Decode as_pillow{.orient = false};  // Code built on Pillow ignores EXIF.
  const ToTensor imagenet{.mean = {0.485, 0.456, 0.406}, .std = {0.229, 0.224, 0.225}};
  return {
      {"imagenet-eval", {as_pillow, Resize{256}, CenterCrop{224}, imagenet}},
      {"imagenet-train", {as_pillow, RandomResizedCrop{224}, RandomHorizontalFlip{}, imagenet}},
  };
}

}  // namespace

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, steps] : presets()) names.push_back(name);
  return names;
}

std::vector<Step> preset_steps(std::string_view name) {
  for (auto& [known, steps] : presets()) {
    if (known == name) return std::move(steps);
  }
  fail("unknown preset {}; {}", quote(name), suggest(name, preset_names()));
}

}  // namespace pixlane::detail
