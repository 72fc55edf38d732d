// Between a page's tags and its `Metadata`.
#pragma once

#include <vector>

#include "codecs/tiff/page_form.h"
#include "codecs/tiff/pages.h"

namespace pixlane::detail {

/// The EXIF code, from the Orientation tag or else from XMP.
int tiff_orientation(const TiffDirectory& tags);
/// All but the channels and the palette.
Metadata read_tiff_metadata(const TiffPage& page);

/// Adds the resolution, profile, no-data value, geo-reference, EXIF and XMP of a page that is
/// written in `form`. A tag that is there already stays.
void add_metadata_tags(const Metadata& metadata, const PageForm& form, std::vector<Tag>& tags);

}  // namespace pixlane::detail
