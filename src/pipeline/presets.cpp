#include "pipeline/presets.h"

#include <utility>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

std::vector<std::pair<std::string_view, std::vector<Step>>> presets() {
  const Decode as_pillow{.orient = false};  // Code built on Pillow ignores EXIF.
  const ToTensor imagenet{.mean = {0.485, 0.456, 0.406}, .std = {0.229, 0.224, 0.225}};
  // Transformers' image processors for these models, with their default, torchvision, back end.
  // Transformers sets a file upright, and lays a transparent PIL image on white.
  const Decode as_transformers{.on_white = true};
  const auto resize = [](Size size, Filter filter) {
    return Resize{size, filter, Compat::kTorchvisionTensor};
  };
  const CenterCrop crop{224, Rounding::kTruncate};
  const auto tensor = [](const PerChannel& mean, const PerChannel& std) {
    return ToTensor{.mean = mean, .std = std, .compat = Compat::kHuggingface};
  };
  return {
      {"imagenet-eval", {as_pillow, Resize{256}, CenterCrop{224}, imagenet}},
      {"imagenet-train", {as_pillow, RandomResizedCrop{224}, RandomHorizontalFlip{}, imagenet}},
      {"clip",
       {as_transformers, resize(224, Filter::kBicubic), crop,
        tensor({0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711})}},
      {"vit", {as_transformers, resize({224, 224}, Filter::kBilinear), tensor(0.5, 0.5)}},
      {"dinov2",
       {as_transformers, resize(256, Filter::kBicubic), crop, tensor(imagenet.mean, imagenet.std)}},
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
