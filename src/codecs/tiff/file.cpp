#include "codecs/tiff/file.h"

#include <algorithm>
#include <cstdio>
#include <initializer_list>
#include <new>
#include <utility>

#include "codecs/guard.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

/// The most that libtiff may allocate at once for a small file, whatever its tags declare.
constexpr int64_t kMostAllocatedBytes = int64_t{512} << 20;

/// A larger read goes straight to its place, since a system call then costs less than a copy.
constexpr int64_t kMostWindowedBytes = int64_t{16} << 10;

/// libtiff 4.7 does not try to read what is larger than the file. It warns of that, and then gives
/// this as the reason.
constexpr std::string_view kTagNotRead = "Out of memory reading";

bool mentions(std::string_view message, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](auto phrase) { return message.find(phrase) != std::string_view::npos; });
}

/// The fax, PackBits and JPEG decoders only warn when they make pixels up.
bool loses_pixels(std::string_view warning) {
  return mentions(warning, {"Premature E", "Line length mismatch", "lack of data",
                            "avoid buffer overrun", "remature end", "bad Huffman code",
                            "bad arithmetic code", "instead of RST", "Improper JPEG strip"});
}

/// The number in a fax decoder's "at line 7 of strip 0", or -1.
int64_t line_named_in(std::string_view message) {
  constexpr std::string_view kBefore = " at line ";
  const size_t at = message.find(kBefore);
  if (at == std::string_view::npos) return -1;
  message.remove_prefix(at + kBefore.size());
  return parse_whole_text<int64_t>(message.substr(0, message.find(' '))).value_or(-1);
}

TiffFile& self(void* file) { return *static_cast<TiffFile*>(file); }

}  // namespace

TiffFile::TiffFile(const ByteSource& source, const TiffDirectory* tags, int64_t shift)
    : source_(source), bytes_(source.in_memory()), size_(source.size()), may_map_(shift == 0) {
  if (tags != nullptr) {
    patches_.push_back(tags->patch_to_come_first());
    // YCbCr of one sample is valid, and is gray, but libtiff will not open it under that name.
    if (tags->integer(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR &&
        tags->integer(TIFFTAG_SAMPLESPERPIXEL, 1) == 1) {
      patches_.push_back(tags->patch_of_tag(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK));
      may_map_ = false;
    }
  }
  open();
  // libtiff would go on without the colours, and take a palette's indices for gray.
  if (tiff_ != nullptr && !failure_ && !lacks_colours_) {
    patches_.clear();
    shift_ = std::min(shift, size_);
    size_ -= shift_;
    if (!bytes_.empty()) bytes_ = bytes_.subspan(shift_);
    if (converts_jpeg()) TIFFSetField(tiff_, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    return;
  }
  if (tiff_ != nullptr) TIFFClose(tiff_);
  if (failure_) std::rethrow_exception(failure_);
  if (tiff_ == nullptr) fail_damaged();
  fail<DecodeError>("the TIFF is truncated");
}

TiffFile::~TiffFile() { TIFFClose(tiff_); }

int64_t TiffFile::read_at(int64_t offset, std::span<std::byte> to) const {
  const int64_t count = std::ssize(to);
  offset += shift_;
  if (!bytes_.empty() || count > kMostWindowedBytes) return source_.read_at(offset, to);
  auto window = std::ranges::find_if(
      windows_, [&](const ByteReader& each) { return each.is_near(offset, count); });
  if (window == windows_.end()) {
    if (windows_.size() < kWindows) windows_.emplace_back(source_);
    window = windows_.end() - 1;
  }
  std::rotate(windows_.begin(), window, window + 1);
  return MemorySource(windows_.front().view(offset, count)).read_at(0, to);
}

Extent TiffFile::extent_of(uint32_t block) const {
  const auto offset = std::min<uint64_t>(TIFFGetStrileOffset(tiff_, block), size_);
  const auto size = std::min<uint64_t>(TIFFGetStrileByteCount(tiff_, block), size_ - offset);
  return {static_cast<int64_t>(offset), static_cast<int64_t>(size)};
}

ByteSpan TiffFile::bytes_of(const Extent& extent, Buffer& room) const {
  if (!bytes_.empty()) return bytes_.subspan(extent.offset, extent.bytes);
  if (extent.bytes > room.capacity()) room = Buffer(extent.bytes);
  const std::span part(room.data(), static_cast<size_t>(extent.bytes));
  return part.first(read_at(extent.offset, part));
}

// The words alone are no proof, because libtiff uses them for sizes that make no sense too. The
// last two phrases are all that it says when libwebp or LERC fails for any reason.
bool TiffFile::is_shortage(std::string_view message) {
  return errno == ENOMEM &&
         mentions(message, {"memory", "llocat", "No space", "Unrecognized error", "lerc_"});
}

std::string TiffFile::oddity() const {
  if (bad_lines_ > 0) {
    return fmt::format("the fax has {} bad line{}", bad_lines_, bad_lines_ == 1 ? "" : "s");
  }
  return lacks_a_tag_ ? "a tag lies past the end of the file" : "";
}

bool TiffFile::converts_jpeg() const {
  return tag<uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
         tag<uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR &&
         tag<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG;
}

bool TiffFile::has_joined_lines(int64_t rows) const {
  // If the codes end between two lines, libtiff reports the next as one more bad line.
  if (fault().empty()) return rows - bad_line_ <= new_bad_lines_;
  return fault().starts_with("Premature EOF") && rows - line_named_in(fault()) <= new_bad_lines_;
}

bool TiffFile::note_bad_line(std::string_view message) {
  if (most_bad_lines_ == 0 || !fault().empty() ||
      !mentions(message,
                {"Bad code word", "Premature EOL", "Line length mismatch", "Uncompressed data"})) {
    return false;
  }
  // One line may give several messages.
  if (const int64_t line = line_named_in(message); line != std::exchange(bad_line_, line)) {
    ++bad_lines_;
    ++new_bad_lines_;
  }
  return bad_lines_ <= most_bad_lines_;
}

void TiffFile::fail_damaged() const {
  if (mentions(fault(), {"Can not read TIFF", "Cannot read TIFF header", "IO error"}) ||
      (passes_the_end_ && mentions(fault(), {"Failed to read directory", kTagNotRead}))) {
    fail<DecodeError>("the TIFF is truncated");
  }
  if (mentions(fault(), {"beyond the", "Out of memory", "No space", "Failed to allocate"})) {
    fail<LimitError>("the TIFF is too large: {}", fault());
  }
  std::string_view reason = fault().empty() ? "it cannot be decoded" : fault();
  if (reason.starts_with(": ")) reason.remove_prefix(2);  // After the file's name, which is empty.
  fail<DecodeError>("the TIFF is damaged: {}", reason.substr(0, reason.find('\n')));
}

void TiffFile::open() {
  require_memory_for_libtiff();
  forget();
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  if (options == nullptr) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(
      options,
      [](TIFF*, void* file, const char*, const char* format, va_list arguments) {
        return self(file).note(true, format, arguments);
      },
      this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options,
      [](TIFF*, void* file, const char*, const char* format, va_list arguments) {
        return self(file).note(false, format, arguments);
      },
      this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, std::max(kMostAllocatedBytes, 2 * size_));
  const auto seek = [](thandle_t file, toff_t offset, int from) -> toff_t {
    if (from == SEEK_CUR) offset += self(file).position_;
    if (from == SEEK_END) offset += self(file).size_;
    return self(file).position_ = offset;
  };
  // libtiff only reads what it maps.
  const auto map = [](thandle_t file, void** base, toff_t* size) {
    *base = const_cast<std::byte*>(self(file).bytes_.data());
    *size = self(file).bytes_.size();
    return *size > 0 && self(file).may_map_ ? 1 : 0;
  };
  tiff_ = TIFFClientOpenExt(
      "", "r", this,
      [](thandle_t file, void* to, tmsize_t count) { return self(file).read(to, count); },
      [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek, [](thandle_t) { return 0; },
      [](thandle_t file) -> toff_t { return self(file).size_; }, map,
      [](thandle_t, void*, toff_t) {}, options);
  TIFFOpenOptionsFree(options);
}

/// Returns 1, which tells libtiff not to call its own handlers.
int TiffFile::note(bool is_error, const char* format, va_list arguments) {
  decltype(fault_) text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  const std::string_view message = text.data();
  if (!failure_ && is_shortage(message)) failure_ = std::make_exception_ptr(std::bad_alloc());
  passes_the_end_ |= mentions(message, {"is greater than filesize"});
  if (!is_error &&
      (mentions(message, {"IO error"}) || (passes_the_end_ && mentions(message, {kTagNotRead})))) {
    lacks_a_tag_ = true;
    lacks_colours_ |= mentions(message, {"ColorMap", "JPEGTables", "YCbCr", "ReferenceBlackWhite"});
  }
  if (note_bad_line(message)) return 1;
  const bool counts = is_error ? !mentions(message, {"Limiting to"}) : loses_pixels(message);
  if (counts && fault().empty()) fault_ = text;
  return 1;
}

tmsize_t TiffFile::read(void* to, tmsize_t count) noexcept {
  if (std::cmp_greater_equal(position_, size_) || count < 0) return 0;
  const std::span room(static_cast<std::byte*>(to), static_cast<size_t>(count));
  try {
    count = read_at(static_cast<int64_t>(position_), room);
  } catch (...) {
    failure_ = std::current_exception();
    return 0;
  }
  for (const TiffDirectory::Patch& patch : patches_) {
    for (size_t i = 0; i < patch.bytes.size(); ++i) {
      if (std::cmp_less(patch.at + i - position_, count)) {
        room[patch.at + i - position_] = patch.bytes[i];
      }
    }
  }
  position_ += count;
  if (tiff_ == nullptr) tag_bytes_ += count;
  return count;
}

}  // namespace pixlane::detail
