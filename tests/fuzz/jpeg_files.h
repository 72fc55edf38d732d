// JPEG files of our own making, and what a decoder makes of one. The fuzzer and the tests share
// these.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "codecs/codec.h"

namespace pixlane::test {

/// One scan of a script, in the standard's terms.
struct ScanPlan {
  std::vector<int> components;
  int first = 0;
  int last = 63;
  int high_bit = 0;
  int low_bit = 0;
};

struct JpegSettings {
  int quality = 80;
  std::array<int, 2> luma_factors{1, 1};  ///< Across and down.
  std::array<int, 2> chroma_factors{1, 1};
  bool as_rgb = false;
  bool optimised = false;
  bool wide_tables = false;  ///< Quantisation values may pass 255.
  int restart_interval = 0;
  bool restarts_by_rows = false;  ///< The interval is in rows of MCUs, so it changes between scans.
  /// If it is not 0, each component gets Huffman tables of random lengths, in unusual slots.
  unsigned table_seed = 0;
  bool progressive = false;       ///< By libjpeg-turbo's own script.
  std::vector<ScanPlan> scans{};  ///< Any other script.
};

/// `image` is packed uint8, gray or RGB.
std::string jpeg_of(const ImageView& image, const JpegSettings& settings);

struct JpegRequest {
  detail::Rect needed;
  int64_t strip_rows = 1 << 16;
  int64_t skipped_rows = 0;  ///< After each strip.
  int threads = 1;
};

/// The pixels that were asked for, or else why there are none.
struct JpegOutcome {
  std::string pixels;
  std::string refusal;
  std::string rest;              ///< What `examine_rest` says, if every pixel was asked for.
  bool are_pixels_ours = false;  ///< libjpeg-turbo made none of them.
};

JpegOutcome outcome_of(detail::Decoder& decoder, const JpegRequest& request);

}  // namespace pixlane::test
