// An image file whose header has been read.
#pragma once

#include "codecs/codec.h"

namespace pixlane::detail {

/// A small file is read whole, with one system call. A larger one is read as its decoder needs it.
class ImageFile {
 public:
  /// The bytes must outlive the object.
  ImageFile(ByteSpan bytes, const DecoderOptions& options);
  /// `most_bytes` is for a budget, which also asks for a frugal decoder. If `held_bytes()` turns
  /// out to be more, the file must not be decoded.
  ImageFile(const StoredFile& stored, const DecoderOptions& options,
            int64_t most_bytes = INT64_MAX);

  /// False if the budget left too little room for the header. There is then no decoder.
  [[nodiscard]] bool is_open() const { return decoder_ != nullptr; }
  [[nodiscard]] bool is_pipe() const { return file_ && file_->length() == 0; }
  /// Under a budget: the memory that the file's own bytes take, or would take at least.
  [[nodiscard]] int64_t held_bytes() const { return held_bytes_; }

  [[nodiscard]] const Codec& codec() const { return *codec_; }
  [[nodiscard]] Decoder& decoder() const { return *decoder_; }
  /// Returns another decoder of the same page. Threads may call this together.
  [[nodiscard]] std::unique_ptr<Decoder> reopen() const;

  [[nodiscard]] int64_t pages();
  [[nodiscard]] const DecoderOptions& options() const { return options_; }
  /// These two replace the decoder, unless nothing changes. `turn_to` throws if there is no such
  /// page.
  void turn_to(int64_t page);
  void set_options(const DecoderOptions& options);

 private:
  [[nodiscard]] const ByteSource& source() const;

  DecoderOptions options_;
  int64_t held_bytes_ = 0;
  std::optional<InputFile> file_;
  MemorySource memory_;  // The source, if there is no file.
  const Codec* codec_ = nullptr;
  std::unique_ptr<Pages> pages_;  // It is made only when it is needed.
  int64_t page_ = 0;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace pixlane::detail
