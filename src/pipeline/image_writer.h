// Writing images as files, with what is known about them.
#pragma once

#include "codecs/tiff/writer.h"
#include "core/function_ref.h"
#include "core/row_sink.h"

namespace pixlane::detail {

/// Writes any format, or raw bits. The image is packed, and the options have been checked.
void write_image(const std::filesystem::path& file, const ImageView& image,
                 const Metadata& metadata, const WriteOptions& options);

/// Scales contiguous uint16 values so that their white becomes 65535, unless a TIFF is to declare
/// their own bits. A filter's overshoot is held to white either way.
void fit_to_file(const MutableImageView& image, const Channels& channels);

/// Writes a TIFF of the images that `next` returns, until it returns nothing. Each must last until
/// the next call. `count` is their number, or 0 if that is not known.
void write_pages(const std::filesystem::path& file, int64_t count,
                 FunctionRef<std::optional<ImageView>()> next, const WriteOptions& options);

/// A TIFF file that takes pages, and their rows in bands. It is created only once it has bytes to
/// hold.
class TiffSink final : public RowSink {
 public:
  /// If it `serves_job`, it creates the file's folders, and expects the file to be synced.
  TiffSink(std::filesystem::path file, const WriteOptions& options, int64_t pages, bool serves_job);

  void start_page(const Shape& shape, const Metadata& metadata);
  [[nodiscard]] int64_t strip_rows() const override { return writer_.strip_rows(); }
  [[nodiscard]] int64_t working_bytes(int64_t rows) const override {
    return writer_.working_bytes(rows);
  }
  [[nodiscard]] int64_t held_bytes() const { return writer_.held_bytes(); }
  void write(int64_t top, const MutableImageView& band) override;
  /// These take all of a page's rows. A result may be changed, by `fit_to_file`.
  void write_all(const ImageView& image, int threads) { writer_.write(image, threads); }
  void write_result(const MutableImageView& image, int threads) {
    fit_to_file(image, channels_);
    write_all(image, threads);
  }
  void finish_page() { writer_.finish_page(); }
  void commit();

 private:
  void store(int64_t offset, ByteSpan bytes);
  AtomicFile& file();

  std::filesystem::path path_;
  bool serves_job_;
  Channels channels_;
  std::unique_ptr<AtomicFile> file_;
  TiffWriter writer_;
};

}  // namespace pixlane::detail
