// What a TIFF page's samples stand for, and which of them a decoder delivers.
#pragma once

#include <string>
#include <vector>

#include "codecs/codec.h"
#include "codecs/samples.h"
#include "codecs/tiff/directory.h"
#include "codecs/tiff/file.h"

namespace pixlane::detail {

struct TiffColours {
  /// `tags` are those that `file` has open. Throws for colours that cannot be read.
  TiffColours(const TiffFile& file, const TiffDirectory& tags, const DecoderOptions& options);

  int samples;  ///< Stored for each pixel.
  int photometric;
  SampleType type;
  ColourModel model = ColourModel::kRgb;  ///< Of the samples, before any palette is expanded.
  std::string name;                       ///< As in `FileInfo::colour`.
  bool by_libtiff = false;                ///< Whether libtiff converts the page to RGB.
  int alpha_at = -1;                      ///< Which sample is alpha, or -1.
  int kept = 0;                           ///< How many of the samples are delivered.
  int used = 0;                           ///< How many of those the mode goes on to use.
  bool premultiplied = false;             ///< Whether the last of those has multiplied the colour.
};

/// The ColorMap, as in `Metadata::palette`. Throws if there is none.
std::vector<std::array<uint16_t, 4>> tiff_palette(const TiffFile& file);

}  // namespace pixlane::detail
