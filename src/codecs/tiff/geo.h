// GeoTIFF's tags, and GDAL's. They are in OGC's standard 19-008, and GDAL's page on its GTiff
// driver.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codecs/tiff/page_form.h"

namespace pixlane::detail {

/// Its pixel coordinates are the file's own.
struct GeoReference {
  PageForm stored;
  std::vector<Tag> keys{};  ///< They name the coordinate system.
  /// Whether whole coordinates are the centres of pixels, and not their corners.
  bool pixel_is_point = false;
  /// From pixels to the coordinate system, as a 4x4 matrix by rows; or empty.
  std::vector<double> transformation{};
  /// Ground control points, if there is no matrix. Each has a pixel's three coordinates, and a
  /// place's.
  std::vector<double> control_points{};
  std::vector<double> camera_model{};  ///< Rational polynomial coefficients (RPCs).
  std::string gdal_xml{};              ///< The bands' names, scales and statistics, among others.
  bool has_mask = false;  ///< Whether another directory says which pixels have no data.
};

/// Returns null if the page has none of these tags.
std::shared_ptr<const GeoReference> read_geo_reference(const TiffDirectory& tags);
std::optional<double> read_no_data(const TiffDirectory& tags);

/// Adds the tags for a page that has changed so. Throws if its place on the earth would be lost.
void add_geo_tags(const GeoReference& geo, const PageChange& change, std::vector<Tag>& tags);
Tag no_data_tag(double value);

}  // namespace pixlane::detail
