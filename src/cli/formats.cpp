#include "cli/formats.h"

#include <algorithm>

#include "codecs/codec.h"
#include "codecs/packing.h"
#include "core/fail.h"
#include "core/text.h"
#include "ops/registry.h"
#include "pipeline/task.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

void check_preview(const Request& request) {
  if (!request.makes_dots() || request.kind == OutputKind::kArray) {
    fail("--preview is for a halftone that is written to image files");
  }
  if (request.memory > 0) fail("--preview needs the whole image; leave out --memory");
  if (request.kind == OutputKind::kFolder && kind_of(request.preview) != OutputKind::kFolder) {
    fail("the output is a folder, so --preview must be one too");
  }
  if (request.kind == OutputKind::kImage &&
      std::ranges::none_of(
          std::array{&kPng, &kJpeg, &kTiff, &kWebp, &kBmp},
          [&](const Codec* codec) { return is_named_for(request.preview, *codec); })) {
    fail("the preview {} must end in .png, .jpg, .tif, .webp or .bmp", quote(request.preview));
  }
  const auto place = [](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path)) / "";
  };
  if (place(request.preview) == place(request.output)) {
    fail("{} is both the output and the preview", quote(request.output));
  }
}

void check_image_format(const Request& request) {
  const fs::path name = request.kind == OutputKind::kImage ? request.output : "x" + request.format;
  check_halftone_options(name, request.write);
  const bool is_lossy =
      is_named_for(name, kJpeg) || (is_named_for(name, kWebp) && request.write.quality);
  if (is_lossy && request.has_step<Lbp>()) {
    fail("the results are codes, which a lossy format would change; write PNG, TIFF or .npy");
  }
}

}  // namespace

OutputKind kind_of(const std::string& output) {
  const fs::path path = output;
  std::error_code ignored;
  if (output.empty() || output == "-") fail("the output must be the name of a file or a folder");
  if (!path.has_extension() || fs::is_directory(path, ignored)) return OutputKind::kFolder;
  if (lower_case(path.extension().native()) == ".npy") return OutputKind::kArray;
  return OutputKind::kImage;
}

void settle_format(Request& request) {
  const Step& last = request.steps.back();
  if (request.kind == OutputKind::kRanking) {
    const auto* const sharpness = last.get_if<Sharpness>();
    if (sharpness == nullptr) fail("--output is required, unless the last step is sharpness");
    if (sharpness->grid) fail("a grid gives a map of scores; add -o maps.npy");
  }
  if (!request.preview.empty()) check_preview(request);
  if (request.kind == OutputKind::kRanking) return;
  const bool are_images = !is_measure(last) && tensor_step(request.steps) == nullptr;
  if (request.kind == OutputKind::kImage && !has_writable_extension(request.output) &&
      !is_raw(request.output)) {
    fail("the output {} must end in {}{}, or in / for a folder", quote(request.output),
         request.makes_dots() ? ".raw, " : "", are_images ? writable_extensions() : ".npy");
  }
  if (are_images) {
    check_image_format(request);
    return;
  }
  if (request.kind == OutputKind::kFolder && request.format.empty()) request.format = ".npy";
  if (request.kind != OutputKind::kArray && request.format != ".npy") {
    fail("the results are {}, which an image file cannot hold; write a .npy file",
         is_measure(last) ? "measures" : "tensors");
  }
}

}  // namespace pixlane::cli
