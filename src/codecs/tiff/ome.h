// OME-XML, by which a TIFF's directories are the planes of one or more images of five dimensions.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/tiff/page_form.h"

namespace pixlane::detail {

bool is_ome(std::string_view description);
/// Throws unless the XML is sound, and all that it describes is in this one file.
void check_ome(std::string_view xml);

/// Directories in a row that have become pages in a row, all in the same way.
struct OmeRun {
  int64_t directory;
  int64_t page;
  int64_t count;
  PageChange change;
};

/// `run` has the next page.
void add_to_runs(const OmeRun& run, std::vector<OmeRun>& runs);
/// Returns XML that is true of the pages written, or "" if it describes none of them. Of one page,
/// it describes one plane. Throws if an image's planes are no longer alike.
std::string rewrite_ome(std::string_view xml, std::span<const OmeRun> runs);

}  // namespace pixlane::detail
