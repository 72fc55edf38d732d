// Writing a result as an image file that keeps its input's brightness and metadata.
#pragma once

#include "codecs/tiff/writer.h"
#include "core/row_sink.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

/// The codec that writes `file`, or null if the name is empty or no image file's.
const Codec* image_format_of(const std::filesystem::path& file);

/// The memory that it takes to encode a result that is held, besides the result itself.
int64_t encoding_bytes(const std::filesystem::path& file, const Shape& shape);

/// Creates the file's folders too. It may change the image's pixels.
void write_result(const std::filesystem::path& file, Image image, const ResultInfo& result,
                  const WriteOptions& options, int threads);

/// Writes contiguous values as a .npy file, in any layout, and creates its folders.
void write_array(const std::filesystem::path& file, const Shape& shape, const void* values);

/// Raw bits say nothing of themselves, so a JSON file beside them does.
std::filesystem::path description_path(const std::filesystem::path& raw);
void write_description(const std::filesystem::path& raw, const Shape& shape,
                       const WriteOptions& options);

/// A TIFF file that takes its rows in bands. It is created only once it has bytes to hold.
class TiffSink final : public RowSink {
 public:
  TiffSink(std::filesystem::path file, const ResultInfo& result, const WriteOptions& options);

  [[nodiscard]] int64_t strip_rows() const override { return writer_.strip_rows(); }
  [[nodiscard]] int64_t working_bytes(int64_t rows) const override {
    return writer_.working_bytes(rows);
  }
  [[nodiscard]] int64_t held_bytes() const { return writer_.held_bytes(); }

  void write(int64_t top, const MutableImageView& band) override;
  void write_all(const MutableImageView& image, int threads);
  void commit();

 private:
  AtomicFile& file();

  std::filesystem::path path_;
  uint32_t white_;
  std::unique_ptr<AtomicFile> file_;
  TiffWriter writer_;
};

}  // namespace pixlane::detail
