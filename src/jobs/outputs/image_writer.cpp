#include "jobs/outputs/image_writer.h"

#include "codecs/npy.h"
#include "core/json.h"
#include "core/os/file_system.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

/// An image file declares 16 bits, but a 12-bit input stays within 4095. This scales contiguous
/// values so that `white` becomes 65535, and holds a filter's overshoot to that.
void stretch_to_16_bits(const MutableImageView& image, uint32_t white) {
  constexpr uint32_t kWhite = 65535;
  if (image.shape.dtype != DType::kUint16 || white == kWhite) return;
  const std::span values(reinterpret_cast<uint16_t*>(image.data),
                         static_cast<size_t>(image.shape.bytes()) / sizeof(uint16_t));
  for (uint16_t& value : values) {
    value = static_cast<uint16_t>((std::min<uint32_t>(value, white) * kWhite + white / 2) / white);
  }
}

}  // namespace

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

void write_result(const fs::path& file, Image image, const ResultInfo& result,
                  const WriteOptions& options, int threads) {
  if (is_named_for(file, kTiff)) {
    TiffSink sink(file, result, options);
    sink.write_all(image.mutable_view(), threads);
    sink.commit();
    return;
  }
  if (!is_named_for(file, kNpy)) stretch_to_16_bits(image.mutable_view(), result.white);
  write(with_folders(file), image, options);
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

TiffSink::TiffSink(fs::path file, const ResultInfo& result, const WriteOptions& options)
    : path_(std::move(file)),
      white_(result.white),
      writer_(result.shape, result.metadata, options,
              [this](int64_t offset, ByteSpan bytes) { this->file().write_at(offset, bytes); }) {}

void TiffSink::write(int64_t top, const MutableImageView& band) {
  stretch_to_16_bits(band, white_);
  writer_.write(top, band);
}

void TiffSink::write_all(const MutableImageView& image, int threads) {
  stretch_to_16_bits(image, white_);
  writer_.write(image, threads);
}

void TiffSink::commit() {
  writer_.finish();
  file().commit();
}

AtomicFile& TiffSink::file() {
  if (!file_) file_ = std::make_unique<AtomicFile>(with_folders(path_));
  return *file_;
}

}  // namespace pixlane::detail
