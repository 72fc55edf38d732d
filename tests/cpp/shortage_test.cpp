// Running out of memory at each allocation in turn. No shortage may be blamed on the input.
//
// This file replaces malloc for the whole test program. Sanitizers need their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !defined(PIXLANE_EXACT_BUFFERS)

#include <tiffio.h>

#include <cerrno>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/recent.h"
#include "support.h"

namespace {

/// After this many allocations, the thread's next one fails. It is negative if none is to fail.
constinit thread_local int64_t allocations_left = -1;
/// From then on, so does every allocation of that size or more, as under a real limit.
constinit thread_local size_t refused_bytes = SIZE_MAX;
/// Smaller allocations are not counted.
constinit thread_local size_t least_counted_bytes = 0;

bool refuses(size_t bytes) {
  if (bytes >= least_counted_bytes && allocations_left >= 0) {
    if (allocations_left == 0) refused_bytes = bytes;
    --allocations_left;
  }
  if (bytes >= refused_bytes) errno = ENOMEM;
  return bytes >= refused_bytes;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): these are glibc's names.
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* old, size_t bytes);
void* malloc(size_t bytes) noexcept { return refuses(bytes) ? nullptr : __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) noexcept {
  return refuses(count * bytes) ? nullptr : __libc_calloc(count, bytes);
}
void* realloc(void* old, size_t bytes) noexcept {
  return refuses(bytes) ? nullptr : __libc_realloc(old, bytes);
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-*)

namespace pixlane::test {
namespace {

using namespace detail;

/// Runs `work` again and again, failing each of its allocations of a page or more in turn.
/// Each run must report a shortage, or else give the right result.
void expect_only_shortages(const auto& work) {
  const auto expected = work();
  least_counted_bytes = 4096;
  int64_t shortages = 0;
  for (int64_t n = 0;; ++n) {
    std::optional<std::remove_const_t<decltype(expected)>> result;
    std::exception_ptr error;
    allocations_left = n;
    try {
      result = work();
    } catch (...) {
      error = std::current_exception();
    }
    allocations_left = -1;
    const size_t refused = std::exchange(refused_bytes, SIZE_MAX);
    if (refused == SIZE_MAX) break;
    try {
      if (error) std::rethrow_exception(error);
      EXPECT_TRUE(result == expected) << "allocation " << n << " of " << refused << " bytes";
    } catch (const std::bad_alloc&) {
      ++shortages;
    } catch (const OutOfMemory&) {
      ++shortages;
    } catch (const Error& other) {
      ADD_FAILURE() << "allocation " << n << " of " << refused << " bytes: " << other.what();
    }
  }
  EXPECT_GT(shortages, 0);
}

Image sample_image(int channels) {
  std::vector<uint8_t> bytes(size_t{96} * 128 * channels);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(i * i / 64);
  return image_of({96, 128, channels}, bytes);
}

void expect_only_shortages_in_reading(ByteSpan file) {
  for (const bool partial : {false, true}) {
    expect_only_shortages([&] { return bytes_of(read(file, {.partial = partial})); });
  }
}

TEST(Shortage, InEachEncoderAndDecoder) {
  struct Case {
    const Codec* codec;
    int channels;
    WriteOptions options{};
  };
  const Image black = image_of({96, 128}, std::vector<uint8_t>(size_t{96} * 128));
  for (const Case& one : {Case{&kPng, 3}, Case{&kJpeg, 3}, Case{&kWebp, 3}, Case{&kTiff, 3},
                          Case{&kWebp, 4, {.quality = 80}}, Case{&kTiff, 1, {.levels = 2}}}) {
    SCOPED_TRACE(fmt::format("{} of {} channels", one.codec->name, one.channels));
    const Image image = one.options.levels ? black : sample_image(one.channels);
    expect_only_shortages([&] { return encoded(*one.codec, image, one.options); });
    expect_only_shortages_in_reading(encoded(*one.codec, image, one.options));
  }
}

TEST(Shortage, InEachOfLibtiffsCompressions) {
  const TemporaryFolder folder;
  Image image = sample_image(3);
  for (const int compression : {COMPRESSION_ZSTD, COMPRESSION_LZMA, COMPRESSION_JPEG,
                                COMPRESSION_WEBP, COMPRESSION_LERC, COMPRESSION_LZW}) {
    if (TIFFIsCODECConfigured(compression) == 0) continue;
    SCOPED_TRACE(compression);
    TIFF* const tiff = TIFFOpen((folder / "a.tif").c_str(), "w");
    for (const auto& [tag, value] :
         {std::pair{TIFFTAG_IMAGELENGTH, 96}, std::pair{TIFFTAG_IMAGEWIDTH, 128},
          std::pair{TIFFTAG_BITSPERSAMPLE, 8}, std::pair{TIFFTAG_SAMPLESPERPIXEL, 3},
          std::pair{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB}, std::pair{TIFFTAG_ROWSPERSTRIP, 96},
          std::pair{TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
          std::pair{TIFFTAG_COMPRESSION, compression}}) {
      TIFFSetField(tiff, tag, value);
    }
    TIFFWriteEncodedStrip(tiff, 0, image.data(), image.shape().bytes());
    TIFFClose(tiff);
    expect_only_shortages_in_reading(InputFile(folder / "a.tif").all());
  }
}

TEST(Shortage, InANewThreadsFirstUseOfItsOwnTables) {
  for (int64_t n = 0; n < 4; ++n) {
    start_thread([n] {
      allocations_left = n;
      try {
        recent<int>(1, [] { return std::make_shared<const int>(2); });
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only an abort is wrong.
      }
      allocations_left = -1;
      refused_bytes = SIZE_MAX;
    }).join();
  }
}

}  // namespace
}  // namespace pixlane::test

#endif
