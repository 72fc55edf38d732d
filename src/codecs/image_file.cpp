#include "codecs/image_file.h"

#include "core/activity.h"
#include "core/budget.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// Reading a file of this size takes about 20 microseconds, so reading less would save little.
constexpr int64_t kMostSmallFileBytes = int64_t{256} << 10;

}  // namespace

ImageFile::ImageFile(ByteSpan bytes, const DecoderOptions& options)
    : options_(options), memory_(bytes), codec_(&codec_for_content(bytes)), decoder_(reopen()) {}

ImageFile::ImageFile(const StoredFile& stored, const DecoderOptions& options, int64_t most_bytes)
    : options_(options) {
  const ActivityScope scope(Activity::kFetching);
  InputFile& file = file_.emplace(stored);
  const bool is_small = !is_pipe() && file.length() <= kMostSmallFileBytes;
  // The signature comes first, so that a video is refused before it is read.
  codec_ = &codec_for_content(is_small ? file.all() : file.head(kSignatureBytes));
  most_bytes = std::max(most_bytes, kUncheckedBytes);
  if (!options.frugal) {
    if (is_pipe()) file.all();
  } else if (is_pipe()) {
    // A pipe's buffer doubles as it grows.
    held_bytes_ = 2 * std::ssize(file.head(most_bytes / 2 + 1));
    if (held_bytes_ > most_bytes) return;
  } else if (is_small || codec_->holds_file) {
    // The file is read now if it fits, so that every thread's decoder shares one copy. If it does
    // not fit, its header still tells what else it would need.
    held_bytes_ = file.length();
    if (held_bytes_ <= most_bytes) file.all();
  }
  try {
    decoder_ = reopen();
  } catch (const DecodeError&) {
    if (held_bytes_ <= most_bytes) throw;
  }
}

const ByteSource& ImageFile::source() const {
  if (file_) return *file_;
  return memory_;
}

std::unique_ptr<Decoder> ImageFile::reopen() const {
  const ActivityScope scope(Activity::kDecoding);
  return page_ > 0 ? pages_->open() : codec_->open(source(), options_);
}

int64_t ImageFile::pages() {
  if (codec_->pages == nullptr) return 1;
  if (!pages_) pages_ = codec_->pages(source(), options_);
  return pages_->count();
}

void ImageFile::turn_to(int64_t page) {
  if (page == page_) return;
  if (const int64_t count = pages(); page >= count) {
    fail("page is {}, but it has {} page{}, counted from 0", page, count, count == 1 ? "" : "s");
  }
  decoder_.reset();
  page_ = page;
  pages_->turn_to(page);
  decoder_ = reopen();
}

void ImageFile::set_options(const DecoderOptions& options) {
  if (options == options_) return;
  options_ = options;
  decoder_.reset();
  pages_.reset();
  if (page_ == 0) {
    decoder_ = reopen();
  } else {
    turn_to(std::exchange(page_, 0));
  }
}

}  // namespace pixlane::detail
