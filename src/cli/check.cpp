#include "cli/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "cli/console.h"
#include "cli/inputs.h"
#include "core/fail.h"
#include "core/ordered.h"
#include "core/text.h"
#include "pipeline/decode.h"

namespace pixlane::cli {

using namespace detail;

namespace {

/// The first two are failures. Files of the other kinds are read correctly.
enum class Finding : uint8_t {
  kDamaged,
  kUnreadable,
  kIrregular,
  kMisnamed,
  kCmyk,
  kDeep,
  kFloat,
  kRotated
};
constexpr auto kNames = std::to_array<std::string_view>(
    {"damaged", "unreadable", "irregular", "misnamed", "cmyk", "16-bit", "float", "rotated"});

struct Note {
  Finding finding;
  std::string detail;

  [[nodiscard]] bool is_failure() const { return finding <= Finding::kUnreadable; }
  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(finding)]; }
};

using Notes = std::vector<Note>;

/// A name that is no image's, such as "scan.001", misleads nobody.
void note_name(const std::filesystem::path& path, const Codec& codec, Notes& notes) {
  if (!has_image_extension(path) || is_named_for(path, codec)) return;
  notes.push_back({Finding::kMisnamed,
                   fmt::format("it is a {}, named {}", codec.name, path.extension().native())});
}

/// What becomes of integers of more than 8 bits.
std::string describe_depth(const FileInfo& header) {
  if (header.format == "bmp") {
    return fmt::format("every mode scales its {} bits to 8", header.depth);
  }
  if (header.depth > 16) {
    return fmt::format("its integers have {} bits, and no mode keeps more than float32 holds",
                       header.depth);
  }
  return fmt::format("only mode native keeps all {} bits", header.depth);
}

void note_header(const Decoder& decoder, Notes& notes) {
  constexpr auto kTurns = std::to_array<std::string_view>(
      {"mirrored", "turned by 180 degrees", "flipped", "transposed", "turned clockwise",
       "transposed the other way", "turned anticlockwise"});
  const FileInfo header = decoder.info();
  if (decoder.is_ink()) notes.push_back({Finding::kCmyk, "its inks become RGB without a profile"});
  if (decoder.is_float()) {
    notes.push_back({Finding::kFloat, "only mode native keeps values outside 0 to 1"});
  } else if (header.depth > 8 && header.colour != "palette") {
    notes.push_back({Finding::kDeep, describe_depth(header)});
  }
  if (header.orientation > 1) {
    notes.push_back(
        {Finding::kRotated, fmt::format("orientation {}, so it is read {}", header.orientation,
                                        kTurns[header.orientation - 2])});
  }
}

void decode_all_rows(Decoder& decoder) {
  constexpr int64_t kStripRows = 16;
  const Shape shape = decoder.shape();
  decoder.start(Rect::of(shape));
  Image strip({std::min(kStripRows, shape.height), shape.width, shape.channels, shape.dtype});
  for (int64_t top = 0; top < shape.height; top += kStripRows) {
    decoder.read(top, rows_of(strip.mutable_view(), 0, std::min(kStripRows, shape.height - top)));
  }
  decoder.finish();
}

Notes examine(const Inputs& inputs, int64_t index, const Decode& options) {
  const std::filesystem::path path = inputs.key(index);
  Notes notes;
  const auto add_failure = [&](Finding finding, std::string detail) {
    // A shard's error names it.
    if (const std::string name = path.native() + ": "; detail.starts_with(name)) {
      detail.erase(0, name.size());
    }
    notes.insert(notes.begin(), {finding, std::move(detail)});
  };
  try {
    const OpenImage file(inputs.file(index), options);
    note_name(path, file.codec(), notes);
    note_header(file.decoder(), notes);
    file.check_size();
    decode_all_rows(file.decoder());
    if (std::string oddity = file.decoder().examine_rest(); !oddity.empty()) {
      notes.push_back({Finding::kIrregular, std::move(oddity)});
    }
  } catch (const Unsupported& error) {
    add_failure(Finding::kUnreadable, error.what());
  } catch (const NotAnImage& error) {
    add_failure(has_readable_extension(path) ? Finding::kDamaged : Finding::kUnreadable,
                error.what());
  } catch (const DecodeError& error) {
    add_failure(Finding::kDamaged, error.what());
  } catch (const FileError& error) {
    if (!is_of_one_sample(error)) throw;
    add_failure(Finding::kUnreadable, error.code().message());
  } catch (const Error& error) {
    if (!is_of_one_sample(error)) throw;
    add_failure(Finding::kUnreadable, error.what());
  }
  return notes;
}

class Report {
 public:
  explicit Report(const CheckRequest& request) : request_(request) {}

  [[nodiscard]] int64_t failed() const { return failed_; }

  void add(const std::string& path, const Notes& notes) {
    failed_ += std::ranges::any_of(notes, &Note::is_failure) ? 1 : 0;
    for (const Note& note : notes) {
      ++counts_[static_cast<size_t>(note.finding)];
      if (request_.json) {
        entries_.push_back(fmt::format(R"({{"key": {}, "kind": "{}", "detail": {}}})",
                                       json_string(path), note.name(), json_string(note.detail)));
      } else if (note.is_failure() || !request_.quiet) {
        std::cout << one_line(fmt::format("{}: {}: {}", path, note.name(), note.detail)) << '\n'
                  << std::flush;
      }
    }
  }

  void finish(const Inputs& inputs, double seconds) const {
    const int64_t files = inputs.part_size();
    std::vector<std::string> counts;
    for (size_t i = 0; i < kNames.size(); ++i) {
      if (request_.json) {
        counts.push_back(fmt::format(R"("{}": {})", kNames[i], counts_[i]));
      } else if (counts_[i] > 0) {
        counts.push_back(fmt::format("{} {}", counts_[i], kNames[i]));
      }
    }
    if (request_.json) {
      std::cout
          << fmt::format(
                 R"({{"checked": {}, "failed": {}, "seconds": {:.3f}{}, "counts": {{{}}}, "findings": [{}]}})",
                 files, failed_, seconds, inputs.json_of_part(), fmt::join(counts, ", "),
                 fmt::join(entries_, ", "))
          << '\n';
    } else if (!request_.quiet) {
      if (counts.empty()) counts.emplace_back("nothing to report");
      std::cout << fmt::format("{} file{} in {:.2f} s: {}\n", files, files == 1 ? "" : "s", seconds,
                               fmt::join(counts, ", "));
    }
    if (!std::cout.flush()) fail<Error>("cannot write to standard output");
  }

 private:
  const CheckRequest& request_;
  std::array<int64_t, kNames.size()> counts_{};
  std::vector<std::string> entries_;
  int64_t failed_ = 0;
};

}  // namespace

int64_t run(const CheckRequest& request) {
  const Inputs inputs(request.inputs, request.part);
  inputs.check_found();
  const Decode options{.max_pixels = request.max_pixels};
  Report report(request);
  Progress progress(inputs.part_size(), request.quiet);
  ordered_for(
      inputs.part_size(), request.threads,
      [&](int64_t i) { return examine(inputs, inputs.first() + i, options); },
      [&](int64_t i, const Notes& notes) {
        if (!notes.empty() && !request.json) progress.clear();
        report.add(inputs.key(inputs.first() + i), notes);
        progress.update(i + 1, report.failed());
      },
      [](const Notes& /*notes*/) {});
  InterruptScope::poll();
  progress.clear();
  report.finish(inputs, progress.seconds());
  return report.failed();
}

}  // namespace pixlane::cli
