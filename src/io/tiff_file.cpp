#include "io/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <initializer_list>
#include <new>
#include <utility>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// The most that libtiff may allocate at once for a small file, whatever its tags declare.
constexpr int64_t kMostAllocatedBytes = int64_t{512} << 20;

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

/// Makes the first page min-is-black, if it has one sample. Returns whether it did.
bool relabel_as_gray(std::span<std::byte> file) {
  const bool big_endian = file[0] == std::byte{'M'};
  const auto number_at = [&](uint64_t at, uint64_t size) {
    uint64_t value = 0;
    if (at > file.size() || size > file.size() - at) return value;
    for (uint64_t i = 0; i < size; ++i) {
      value = value << 8 | std::to_integer<uint64_t>(file[at + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  const uint64_t word = number_at(2, 2) == TIFF_VERSION_BIG ? 8 : 4;
  const uint64_t count_bytes = word == 8 ? 8 : 2;
  const uint64_t page = number_at(word, word);
  // An entry is a tag, a type, a count and a value.
  const uint64_t entry_bytes = 4 + 2 * word;
  std::byte* photometric = nullptr;
  uint64_t at = page + count_bytes;
  for (uint64_t left = number_at(page, count_bytes); left > 0 && at + entry_bytes <= file.size();
       --left, at += entry_bytes) {
    const uint64_t tag = number_at(at, 2);
    const uint64_t size = number_at(at + 2, 2) == TIFF_LONG ? 4 : 2;
    const uint64_t value = at + 4 + word;
    if (tag == TIFFTAG_SAMPLESPERPIXEL && number_at(value, size) != 1) return false;
    if (tag == TIFFTAG_PHOTOMETRIC) photometric = &file[value + (big_endian ? size - 1 : 0)];
  }
  if (photometric != nullptr) *photometric = std::byte{PHOTOMETRIC_MINISBLACK};
  return photometric != nullptr;
}

TiffFile& self(void* file) { return *static_cast<TiffFile*>(file); }

}  // namespace

TiffFile::TiffFile(ByteSpan bytes) : bytes_(bytes) {
  open("r");
  if (tiff_ == nullptr && lacks_chroma()) open_luma_as_gray();
  if (tiff_ == nullptr) fail_damaged();
  // libtiff would go on without the colours, and take a palette's indices for gray.
  if (lacks_colours_) {
    TIFFClose(tiff_);
    fail<DecodeError>("the TIFF is truncated");
  }
}

TiffFile::TiffFile(bool big) {
  open(big ? "w8" : "w");
  if (tiff_ == nullptr) throw std::bad_alloc();
}

TiffFile::~TiffFile() {
  if (tiff_ != nullptr) TIFFClose(tiff_);
}

std::vector<std::byte> TiffFile::take_written() {
  TIFFClose(std::exchange(tiff_, nullptr));
  return std::move(written_);
}

bool TiffFile::lacks_chroma() const { return mentions(fault(), {"Invalid td_samplesperpixel"}); }

/// YCbCr of one sample is valid, and is gray, but libtiff will not open it under that name.
void TiffFile::open_luma_as_gray() {
  written_.assign(bytes_.begin(), bytes_.end());
  if (!relabel_as_gray(written_)) return;
  bytes_ = written_;
  position_ = 0;
  forget();
  open("r");
}

void TiffFile::fail_damaged() const {
  if (mentions(fault(), {"Can not read TIFF", "Cannot read TIFF header", "IO error"})) {
    fail<DecodeError>("the TIFF is truncated");
  }
  if (mentions(fault(), {"beyond the", "Out of memory", "No space", "Failed to allocate"})) {
    fail<LimitError>("the TIFF is too large: {}", fault());
  }
  std::string_view reason = fault().empty() ? "it cannot be decoded" : fault();
  if (reason.starts_with(": ")) reason.remove_prefix(2);  // After the file's name, which is empty.
  fail<DecodeError>("the TIFF is damaged: {}", reason.substr(0, reason.find('\n')));
}

void TiffFile::open(const char* mode) {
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
  if (!bytes_.empty()) {
    TIFFOpenOptionsSetMaxSingleMemAlloc(options,
                                        std::max(kMostAllocatedBytes, 2 * std::ssize(bytes_)));
  }
  const auto seek = [](thandle_t file, toff_t offset, int from) -> toff_t {
    if (from == SEEK_CUR) offset += self(file).position_;
    if (from == SEEK_END) offset += self(file).bytes_.size();
    return self(file).position_ = offset;
  };
  // libtiff only reads what it maps.
  const auto map = [](thandle_t file, void** base, toff_t* size) {
    *base = const_cast<std::byte*>(self(file).bytes_.data());
    *size = self(file).bytes_.size();
    return 1;
  };
  tiff_ = TIFFClientOpenExt(
      "", mode, this,
      [](thandle_t file, void* to, tmsize_t count) { return self(file).read(to, count); },
      [](thandle_t file, void* from, tmsize_t count) { return self(file).write(from, count); },
      seek, [](thandle_t) { return 0; },
      [](thandle_t file) -> toff_t { return self(file).bytes_.size(); }, map,
      [](thandle_t, void*, toff_t) {}, options);
  TIFFOpenOptionsFree(options);
}

/// Returns 1, which tells libtiff not to call its own handlers.
int TiffFile::note(bool is_error, const char* format, va_list arguments) {
  decltype(fault_) text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  const std::string_view message = text.data();
  if (!is_error && mentions(message, {"IO error"})) {
    lacks_a_tag_ = true;
    lacks_colours_ |= mentions(message, {"ColorMap", "JPEGTables", "YCbCr", "ReferenceBlackWhite"});
  }
  const bool counts = is_error ? !mentions(message, {"Limiting to"}) : loses_pixels(message);
  if (counts && fault().empty()) fault_ = text;
  return 1;
}

tmsize_t TiffFile::read(void* to, tmsize_t count) {
  if (position_ >= bytes_.size() || count < 0) return 0;
  count = std::min(count, static_cast<tmsize_t>(bytes_.size() - position_));
  std::copy_n(&bytes_[position_], count, static_cast<std::byte*>(to));
  position_ += count;
  return count;
}

tmsize_t TiffFile::write(const void* from, tmsize_t count) {
  try {
    written_.resize(std::max<size_t>(written_.size(), position_ + count));
  } catch (const std::exception&) {
    return -1;
  }
  std::copy_n(static_cast<const std::byte*>(from), count, written_.data() + position_);
  position_ += count;
  bytes_ = written_;
  return count;
}

}  // namespace pixlane::detail
