// pixlane::check, which decodes files whole and says what is wrong or unusual about them.
#include "core/fail.h"
#include "core/ordered.h"
#include "jobs/reporter.h"
#include "pipeline/prepare.h"

namespace pixlane {

using namespace detail;

namespace {

using Kind = Finding::Kind;

struct Note {
  Kind kind;
  std::string detail;
};
using Notes = std::vector<Note>;

/// A name that is no image's, such as "scan.001", misleads nobody.
void note_name(const std::filesystem::path& path, const Codec& codec, Notes& notes) {
  if (!has_image_extension(path) || is_named_for(path, codec)) return;
  notes.push_back({Kind::kMisnamed,
                   fmt::format("it is a {}, named {}", codec.name, path.extension().native())});
}

bool has_no_white(const Channels& channels) {
  return channels.stored_kind == NumberKind::kSigned ||
         (channels.stored_kind == NumberKind::kUnsigned && channels.stored_bits > 16);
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
  if (decoder.channels().model == ColourModel::kCmyk) {
    notes.push_back({Kind::kCmyk, "its inks become RGB without a profile, unless colour is srgb"});
  }
  if (decoder.channels().stored_kind == NumberKind::kFloat) {
    notes.push_back({Kind::kFloat, "only mode native keeps values outside 0 to 1"});
  } else if (decoder.channels().stored_kind == NumberKind::kSigned) {
    notes.push_back({Kind::kDeep, "its integers are signed, so only mode native reads them"});
  } else if (header.depth > 8 && header.colour != "palette") {
    notes.push_back({Kind::kDeep, describe_depth(header)});
  }
  if (header.orientation > 1) {
    notes.push_back(
        {Kind::kRotated, fmt::format("orientation {}, so it is read {}", header.orientation,
                                     kTurns[header.orientation - 2])});
  }
}

void decode_all_rows(Decoder& decoder) {
  constexpr int64_t kStripRows = 16;
  const Shape shape = decoder.shape();
  decoder.clamp_floats();
  decoder.start(Rect::of(shape));
  Image strip({std::min(kStripRows, shape.height), shape.width, shape.channels, shape.dtype});
  for (int64_t top = 0; top < shape.height; top += kStripRows) {
    decoder.read(top, rows_of(strip.mutable_view(), 0, std::min(kStripRows, shape.height - top)));
  }
  decoder.finish();
}

Notes examine(const Inputs& inputs, int64_t index, int64_t max_pixels) {
  const std::filesystem::path path = inputs.key(index);
  Notes notes;
  const auto add_failure = [&](Kind kind, std::string_view detail) {
    notes.insert(notes.begin(), {kind, std::string(detail)});
  };
  try {
    ImageFile file(inputs.file(index), {.max_pixels = max_pixels});
    // Integers that have no white are sound, though only mode native reads them.
    if (has_no_white(file.decoder().channels())) {
      file.set_options({.native = true, .max_pixels = max_pixels});
    }
    note_name(path, file.codec(), notes);
    note_header(file.decoder(), notes);
    check_declared_size(file.decoder().shape(), max_pixels);
    decode_all_rows(file.decoder());
    if (std::string oddity = file.decoder().examine_rest(); !oddity.empty()) {
      notes.push_back({Kind::kIrregular, std::move(oddity)});
    }
  } catch (const Unsupported& error) {
    add_failure(Kind::kUnreadable, error.reason());
  } catch (const NotAnImage& error) {
    add_failure(has_readable_extension(path) ? Kind::kDamaged : Kind::kUnreadable, error.reason());
  } catch (const DecodeError& error) {
    add_failure(Kind::kDamaged, error.reason());
  } catch (const FileError& error) {
    if (!is_of_one_sample(error)) throw;
    add_failure(Kind::kUnreadable, error.code().message());
  } catch (const Error& error) {
    if (!is_of_one_sample(error)) throw;
    add_failure(Kind::kUnreadable, error.reason());
  }
  return notes;
}

}  // namespace

CheckReport check(const std::vector<std::filesystem::path>& inputs, const CheckOptions& options) {
  check_threads(options.threads);
  Decode{.max_pixels = options.max_pixels}.check();
  const std::vector<std::string> arguments = checked_arguments(inputs, options.job);
  const Inputs listed(arguments, options.job.shard);
  CheckReport report;
  Reporter reporter(options.job, report);
  reporter.note_inputs(listed, arguments.front());
  reporter.start(listed.part_size());
  ordered_for(
      listed.part_size(), options.threads,
      [&](int64_t i) {
        reporter.show_progress();
        return examine(listed, listed.first() + i, options.max_pixels);
      },
      [&](int64_t i, const Notes& notes) {
        bool has_failed = false;
        for (const auto& [kind, detail] : notes) {
          Finding finding{listed.key(listed.first() + i), kind, detail};
          has_failed |= finding.is_failure();
          options.on_finding ? options.on_finding(finding)
                             : report.findings.push_back(std::move(finding));
        }
        report.failed += has_failed ? 1 : 0;
        reporter.count(has_failed);
      },
      [](const Notes& /*notes*/) {});
  InterruptScope::poll();
  reporter.finish();
  return report;
}

}  // namespace pixlane
