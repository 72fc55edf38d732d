#include "codecs/image_file.h"

#include "codecs/tiff/tiff.h"
#include "core/budget.h"

namespace pixlane::detail {

ImageFile::ImageFile(ByteSpan bytes, const DecoderOptions& options)
    : options_(options), bytes_(bytes), codec_(&codec_for_content(bytes)), decoder_(reopen()) {}

ImageFile::ImageFile(const StoredFile& stored, const DecoderOptions& options, int64_t most_bytes)
    : options_(options) {
  InputFile& file = file_.emplace(stored);
  // The signature comes first, so that a video is refused before it is read.
  codec_ = &codec_for_content(file.head(kSignatureBytes));
  most_bytes = std::max(most_bytes, kUncheckedBytes);
  if (!options.frugal) {
    bytes_ = file.all();
  } else if (is_pipe()) {
    // Its room doubles as it grows.
    bytes_ = file.head(most_bytes / 2 + 1);
    held_bytes_ = 2 * std::ssize(bytes_);
    if (held_bytes_ > most_bytes) return;
  } else if (codec_ != &kTiff) {
    held_bytes_ = file.length();
    // The start of a file that is too large mostly has its header, which tells what it would need.
    bytes_ = file.head(held_bytes_ <= most_bytes ? held_bytes_ : kUncheckedBytes);
  }
  try {
    decoder_ = reopen();
  } catch (const DecodeError&) {
    if (held_bytes_ <= most_bytes) throw;
  }
}

std::unique_ptr<Decoder> ImageFile::reopen() const {
  return file_ && bytes_.empty() ? open_tiff(*file_, options_) : codec_->open(bytes_, options_);
}

}  // namespace pixlane::detail
