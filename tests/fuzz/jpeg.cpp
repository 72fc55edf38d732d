// Our JPEG decoder against libjpeg-turbo: the same pixels, or the same refusal.
#include "codecs/jpeg/jpeg.h"

#include <random>

#include "codecs/jpeg/libjpeg.h"
#include "jpeg_files.h"
#include "targets.h"

namespace pixlane::test {
namespace {

using namespace detail;

constexpr int64_t kMostComparedPixels = 1 << 20;

/// The file's length chooses it, so that most mutations of a file are read as that file was.
JpegRequest request_for(const Shape& shape, size_t length) {
  std::minstd_rand dice(length);
  dice.discard(2);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(dice()) % end; };
  JpegRequest request{Rect::of(shape)};
  if (below(2) == 0) {
    const int64_t top = below(shape.height);
    const int64_t left = below(shape.width);
    request.needed = {top, left, 1 + below(shape.height - top), 1 + below(shape.width - left)};
  }
  if (below(2) == 0) request.strip_rows = 1 + below(20);
  return request;
}

/// A small file that declares a huge picture must be found out at once, or the fuzzer times out.
void decode_alone(const jpeg::Picture& picture, const Shape& shape) {
  jpeg::RegionDecoder decoder(picture, Rect::of(shape), 1);
  Image row({1, shape.width, shape.channels});
  succeeds<jpeg::Irregular>([&] {
    for (int64_t y = 0; y < shape.height; ++y) decoder.read(y, row.mutable_view());
  });
}

/// Returns whether our decoder made the pixels.
bool compare_decoders(std::string_view input) {
  const ByteSpan bytes = as_bytes(input);
  if (!input.starts_with(kJpeg.signatures[0])) return false;
  const std::optional<jpeg::Picture> picture = jpeg::ordinary_picture(bytes);
  if (!picture) return false;
  const DecoderOptions options{.partial = input.size() % 3 == 0};
  OrdinaryJpeg ours(bytes, *picture, options);
  const std::unique_ptr<Decoder> theirs = open_by_libjpeg(bytes, options);
  const Shape shape = ours.shape();
  require(shape == theirs->shape() && ours.info().colour == theirs->info().colour &&
          ours.info().orientation == theirs->info().orientation &&
          ours.metadata().resolution == theirs->metadata().resolution &&
          ours.metadata().unit == theirs->metadata().unit);
  if (shape.height * shape.width > kMostComparedPixels) {
    decode_alone(*picture, shape);
    return false;
  }
  const JpegRequest request = request_for(shape, input.size());
  const JpegOutcome outcome = outcome_of(ours, request);
  const JpegOutcome expected = outcome_of(*theirs, request);
  require(outcome.pixels == expected.pixels && outcome.refusal == expected.refusal &&
          outcome.rest == expected.rest);
  return outcome.are_pixels_ours;
}

/// Busy in its top left corner and smooth elsewhere, so that many blocks take few bytes.
std::string seed(const Shape& shape, const JpegSettings& settings) {
  std::vector<uint8_t> bytes(shape.bytes());
  for (int64_t i = 0; i < shape.bytes(); ++i) {
    const int64_t y = i / shape.row_bytes();
    const int64_t x = i % shape.row_bytes();
    bytes[i] = static_cast<uint8_t>(y < 24 && x < 80 ? i * i / 64 : x / 16 * (x % 3) + y / 4);
  }
  return jpeg_of({bytes.data(), shape}, settings);
}

}  // namespace

FuzzTarget jpeg_target() {
  const Shape small{35, 50, 3};
  return {"jpeg_pixels",
          {seed(small, {.quality = 98}), seed(small, {.quality = 95, .table_seed = 1}),
           seed({19, 3, 3}, {.luma_factors = {2, 2}}),
           seed({30, 90},
                {.quality = 95, .luma_factors = {2, 2}, .optimised = true, .restart_interval = 1}),
           seed(small, {.quality = 3, .luma_factors = {1, 2}, .wide_tables = true}),
           seed(small, {.luma_factors = {2, 1}, .as_rgb = true, .restart_interval = 3}),
           seed(small, {.luma_factors = {2, 2}, .progressive = true}),
           seed({30, 40}, {.quality = 98, .restart_interval = 2, .progressive = true}),
           seed(small, {.luma_factors = {2, 2}, .scans = {{{0}}, {{1, 2}}}}),
           // These take several rounds.
           seed({300, 340, 3}, {.quality = 40, .luma_factors = {2, 2}, .optimised = true}),
           seed({400, 400}, {.quality = 30, .optimised = true, .restart_interval = 70})},
          compare_decoders};
}

}  // namespace pixlane::test
