#include "codecs/tiff/group4.h"

#include <tiffio.h>

#include <algorithm>
#include <cerrno>

#include "codecs/guard.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// A file of which only what is written while it `collects` is kept.
struct Sink {
  std::span<std::byte> room;
  bool collects = false;
};

tmsize_t on_write(thandle_t handle, void* bytes, tmsize_t count) {
  Sink& sink = *static_cast<Sink*>(handle);
  if (!sink.collects) return count;
  if (count > std::ssize(sink.room)) return -1;
  std::copy_n(static_cast<const std::byte*>(bytes), count, sink.room.begin());
  sink.room = sink.room.subspan(count);
  return count;
}

/// Its end is past a header.
toff_t on_seek(thandle_t /*handle*/, toff_t offset, int whence) {
  return whence == SEEK_SET ? offset : 8;
}

int ignore(TIFF* /*tiff*/, void* /*user*/, const char* /*module*/, const char* /*format*/,
           va_list /*arguments*/) {
  return 1;
}

}  // namespace

size_t encode_group4(std::span<std::byte> rows, int64_t width, std::span<std::byte> to) {
  require_memory_for_libtiff();
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (options == nullptr) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignore, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);
  Sink sink{to};
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(
      TIFFClientOpenExt(
          "", "w", &sink, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, on_write, on_seek,
          [](thandle_t) { return 0; }, [](thandle_t) { return toff_t{0}; }, nullptr, nullptr,
          options.get()),
      TIFFClose);
  if (tiff == nullptr) throw std::bad_alloc();
  errno = 0;
  const auto height = static_cast<uint32_t>(std::ssize(rows) / divide_up<int64_t>(width, 8));
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(width));
  TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, height);
  TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, height);
  TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 1);
  if (TIFFSetField(tiff.get(), TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4) != 1) {
    throw std::bad_alloc();
  }
  sink.collects = true;
  const tmsize_t taken = TIFFWriteEncodedStrip(tiff.get(), 0, rows.data(), std::ssize(rows));
  sink.collects = false;
  if (taken < 0 && errno == ENOMEM) throw std::bad_alloc();
  if (taken < 0) fail<LimitError>("cannot code rows of {} pixels as Group 4", width);
  return to.size() - sink.room.size();
}

}  // namespace pixlane::detail
