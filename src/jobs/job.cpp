#include "jobs/job.h"

#include "codecs/codec.h"
#include "codecs/packing.h"
#include "core/fail.h"
#include "core/text.h"
#include "ops/registry.h"
#include "pipeline/program.h"
#include "pipeline/reading.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

void settle_extension(Job& job) {
  std::string& format = job.options.format;
  if (format.empty()) return;
  if (job.kind != OutputKind::kFolder) {
    fail("{} is for a folder; a file's format comes from its extension", job.spell("format"));
  }
  const std::string extension = lower_case(format.starts_with('.') ? format : '.' + format);
  const fs::path name = 'x' + extension;
  if (name.extension() != extension || (!has_writable_extension(name) && !is_raw(name))) {
    fail("{} is {}; it must be .raw, {}", job.spell("format"), quote(format),
         writable_extensions());
  }
  format = extension;
}

void check_preview(const Job& job, const fs::path& preview) {
  const std::string name = job.spell("preview");
  if (job.kind == OutputKind::kArray || job.kind == OutputKind::kRanking) {
    fail("{} is for results that are written to image files", name);
  }
  if (job.options.memory > 0) {
    fail("{} needs the whole image; leave out {}", name, job.spell("memory"));
  }
  if (job.kind == OutputKind::kFolder && kind_of(preview) != OutputKind::kFolder) {
    fail("the output is a folder, so {} must be one too", name);
  }
  const auto is_its_format = [&](const Codec* codec) { return is_named_for(preview, *codec); };
  if (job.kind == OutputKind::kImage &&
      std::ranges::none_of(std::array{&kPng, &kJpeg, &kTiff, &kWebp, &kBmp}, is_its_format)) {
    fail("the preview {} must end in .png, .jpg, .tif, .webp or .bmp", quote(preview.native()));
  }
  const auto place = [](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path)) / "";
  };
  if (place(preview) == place(job.output)) {
    fail("{} is both the output and the preview", quote(job.output));
  }
}

void check_image_format(const Job& job) {
  const WriteOptions& write = job.options.write;
  const fs::path name = job.kind == OutputKind::kImage ? job.output : "x" + job.options.format;
  check_halftone_options(name, write);
  const bool is_lossy = is_named_for(name, kJpeg) || (is_named_for(name, kWebp) && write.quality);
  if (is_lossy &&
      ((traits_of(job.steps) & kMakesCodes) != 0 || decode_of(job.steps).mode == Mode::kIndex)) {
    fail("the results are codes, which a lossy format would change; write PNG, TIFF or .npy");
  }
}

/// Results that are not images go to .npy files.
void settle_format(Job& job) {
  const bool are_measures = ends_in_measure(job.steps);
  const bool are_images = !are_measures && tensor_step(job.steps) == nullptr;
  if (job.kind == OutputKind::kImage && !has_writable_extension(job.output) &&
      !is_raw(job.output)) {
    fail("the output {} must end in {}{}, or in / for a folder", quote(job.output),
         is_halftone(job.options.write) ? ".raw, " : "",
         are_images ? writable_extensions() : ".npy");
  }
  if (are_images) {
    check_image_format(job);
    return;
  }
  if (job.kind == OutputKind::kFolder && job.options.format.empty()) job.options.format = ".npy";
  if (job.kind != OutputKind::kArray && job.options.format != ".npy") {
    fail("the results are {}, which an image file cannot hold; write a .npy file",
         are_measures ? "measures" : "tensors");
  }
}

}  // namespace

OutputKind kind_of(const fs::path& output) {
  std::error_code ignored;
  if (output.empty()) return OutputKind::kRanking;
  if (output == "-") fail("the output must be the name of a file or a folder");
  if (!output.has_extension() || fs::is_directory(output, ignored)) return OutputKind::kFolder;
  return is_named_for(output, kNpy) ? OutputKind::kArray : OutputKind::kImage;
}

WriteOptions with_annotation(WriteOptions options, std::span<const Step> steps,
                             std::string_view dpi_option) {
  Annotation implied = annotation_of(steps);
  if (implied.dpi && options.dpi && implied.dpi != options.dpi) {
    fail("{} is {}, but the recipe's steps are for {}; change it there", dpi_option, *options.dpi,
         *implied.dpi);
  }
  if (implied.dpi) options.dpi = implied.dpi;
  if (implied.levels) {
    options.levels = implied.levels;
    options.palette = std::move(implied.palette);
  }
  return options;
}

Job::Job(const Pipeline& pipeline, const std::vector<fs::path>& given_inputs,
         const fs::path& given_output, RunOptions given_options, Reporter& its_reporter) try
    : steps(pipeline.steps()),
      pipeline_options(pipeline.options()),
      // A drawn seed that no step uses must not make two tries of a run differ.
      seed(pipeline_options.seed || has_random_step(steps) ? pipeline.seed() : 0),
      inputs(checked_arguments(given_inputs, given_options.job)),
      output(given_output),
      kind(kind_of(given_output)),
      options(std::move(given_options)),
      reporter(its_reporter) {
  if (steps.empty() || steps.front().get_if<Decode>() == nullptr) {
    steps.insert(steps.begin(), decode_of(steps));
  }
  any_step(steps, [](const Step& step) {
    const Operator& op = operator_of(step);
    if ((op.traits & (kMakesViews | kOnBatch | kCallsBack)) == 0) return false;
    fail("a job cannot run {}; call the pipeline, or use its batch or a loader", op.name);
  });
  if (options.memory < 0) fail("memory is {}; it must be a number of bytes", options.memory);
  if (options.memory > 0 && Program::of(pipeline).device() != nullptr) {
    fail("{} runs on the CPU, as a driver's memory cannot be bounded; leave out {}",
         spell("memory"), spell("device"));
  }
  if (options.skip_existing && kind != OutputKind::kFolder && kind != OutputKind::kImage) {
    fail("{} is for results that each have a file", spell("skip_existing"));
  }
  if (!options.write.colour.empty()) {
    fail("colour is for write; a run goes by what each input says");
  }
  settle_extension(*this);
  check_write_options(options.write);
  options.write = with_annotation(options.write, steps, spell("dpi"));
  if (options.preview) check_preview(*this, options.preview->path);
  if (kind != OutputKind::kRanking) settle_format(*this);
} catch (const InvalidArgument& error) {
  throw UsageError(error.what());
}

WriteOptions Job::write_options_for(const fs::path& file) const {
  constexpr int kThumbnailQuality = 85;
  const auto is_thumbnail = [](const Step& step) { return step.get_if<Thumbnail>() != nullptr; };
  WriteOptions write = options.write;
  if (!write.quality && is_named_for(file, kWebp) && std::ranges::any_of(steps, is_thumbnail) &&
      !is_halftone(write) && (traits_of(steps) & kMakesCodes) == 0) {
    write.quality = kThumbnailQuality;
  }
  // tifffile and GDAL give a TIFF's bits as they are stored, so a mask must have 1 for white.
  const auto is_halftoning = [](const Step& step) { return step.get_if<Halftone>() != nullptr; };
  if (!write.polarity && is_named_for(file, kTiff) && is_bilevel(write) &&
      std::ranges::any_of(steps,
                          [](const Step& step) { return step.get_if<Threshold>() != nullptr; }) &&
      std::ranges::none_of(steps, is_halftoning)) {
    write.polarity = Polarity::kWhiteIsOne;
  }
  return write;
}

}  // namespace pixlane::detail
