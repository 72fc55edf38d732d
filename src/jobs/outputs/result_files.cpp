#include "jobs/outputs/result_files.h"

#include "codecs/npy.h"
#include "core/json.h"
#include "core/os/file_system.h"

namespace pixlane::detail {

namespace fs = std::filesystem;

const Codec* image_format_of(const fs::path& file) {
  return has_writable_extension(file) ? &codec_for_name(file) : nullptr;
}

/// A file's bytes gather in a vector, which takes three times their size as it grows, and a JPEG of
/// noise is over half as large again as its pixels. libwebp took 35 bytes for each pixel of noise.
int64_t encoding_bytes(const fs::path& file, const Shape& shape) {
  if (file.empty()) return 0;
  if (is_named_for(file, kWebp)) return 48 * shape.height * shape.width + (int64_t{16} << 20);
  if (is_named_for(file, kNpy)) return shape.bytes();
  return 5 * shape.bytes() + 64 * shape.row_bytes() + (int64_t{1} << 20);
}

void write_result(const fs::path& file, Image image, const ResultInfo& result, WriteOptions options,
                  int threads) {
  const Channels& channels = result.metadata.channels;
  if (is_named_for(file, kTiff)) {
    TiffSink sink(file, options, 1, true);
    sink.start_page(result.shape, result.metadata);
    sink.write_result(image.mutable_view(), threads);
    sink.finish_page();
    sink.commit();
    return;
  }
  // A file in black and white stays so.
  if (is_named_for(file, kPng) && channels.stored_bits == 1 &&
      channels.model == ColourModel::kGray && result.shape.channels == 1 && !is_halftone(options)) {
    options.levels = 2;
  }
  fit_to_file(image.mutable_view(), channels);
  write_image(with_folders(file), image, result.metadata, options);
}

void write_array(const fs::path& file, const Shape& shape, const void* values) {
  AtomicFile array(with_folders(file));
  array.append(as_bytes(npy_header(shape)));
  array.append({static_cast<const std::byte*>(values), static_cast<size_t>(shape.bytes())});
  array.commit();
}

fs::path description_path(const fs::path& raw) { return raw.native() + ".json"; }

void write_description(const fs::path& raw, const Shape& shape, const WriteOptions& options) {
  const Inks inks = inks_of(options);
  const int bits = bits_for(inks);
  Value::Object members{{"height", shape.height},
                        {"width", shape.width},
                        {"dpi", options.dpi},
                        {"bits", bits},
                        {"row_bytes", (shape.width * bits + 7) / 8},
                        {"bit_order", word(options.bit_order.value_or(BitOrder::kMsbFirst))}};
  Value::List palette;
  for (const std::vector<int>& entry : options.palette.entries) {
    palette.push_back(entry.size() == 1 ? Value(entry[0]) : list_value(entry));
  }
  if (palette.empty()) {
    members.push_back({"levels", inks.words.size()});
    members.push_back({"polarity", word(options.polarity.value_or(Polarity::kBlackIsOne))});
  } else {
    members.push_back({"palette", palette});
  }
  write_file(with_folders(description_path(raw)), as_bytes(to_json(members) + '\n'));
}

}  // namespace pixlane::detail
