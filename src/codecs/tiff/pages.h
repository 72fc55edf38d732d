// Which of a TIFF's directories are pages, and which are previews, masks or a pyramid's levels.
#pragma once

#include <memory>
#include <string>

#include "codecs/codec.h"
#include "codecs/tiff/directory.h"

namespace pixlane::detail {

/// Where one page is.
struct TiffPage {
  TiffDirectory tags;    ///< What is said of the page.
  TiffDirectory pixels;  ///< The same, or a smaller level.
  int64_t index = 0;     ///< The place of its directory in the chain.
  /// Where images follow one another under one directory: how far it lies after the first.
  int64_t shift = 0;
  /// The ImageDescription of the file's first directory, if that has been read already.
  std::shared_ptr<const std::string> description{};
};

/// It reads one directory of an ordinary file.
TiffPage first_tiff_page(const ByteSource& source, const DecoderOptions& options);
std::unique_ptr<Pages> tiff_pages(const ByteSource& source, const DecoderOptions& options);

/// As `Decoder::examine_rest`, for all of the chain but the directory `examined`.
std::string examine_other_directories(const TiffDirectory& examined, int64_t max_pixels);

}  // namespace pixlane::detail
