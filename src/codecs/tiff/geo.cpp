#include "codecs/tiff/geo.h"

#include <algorithm>
#include <cmath>

#include "codecs/codec.h"
#include "codecs/tiff/xml.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

constexpr uint16_t kPixelScaleTag = 33550;
constexpr uint16_t kTiePointTag = 33922;
constexpr uint16_t kTransformationTag = 34264;
constexpr uint16_t kGeoKeysTag = 34735;
constexpr uint16_t kGeoRealsTag = 34736;
constexpr uint16_t kGeoTextsTag = 34737;
constexpr uint16_t kGdalXmlTag = 42112;
constexpr uint16_t kNoDataTag = 42113;
constexpr uint16_t kCameraModelTag = 50844;

constexpr size_t kTiePointValues = 6;
constexpr size_t kCameraModelValues = 92;

/// After a header of four numbers, each key has its number, a tag or 0, a count and a value.
bool says_pixel_is_point(const std::vector<uint64_t>& keys) {
  constexpr uint64_t kRasterTypeKey = 1025;
  constexpr uint64_t kPixelIsPoint = 2;
  for (size_t at = 4; at + 4 <= keys.size(); at += 4) {
    if (keys[at] == kRasterTypeKey) return keys[at + 1] == 0 && keys[at + 3] == kPixelIsPoint;
  }
  return false;
}

/// The same change, in coordinates that are whole at the centres of pixels.
PageChange between_centres(PageChange change) {
  constexpr Matrix kToCorners{1, 0, 0.5, 0, 1, 0.5, 0, 0, 1};
  change.moved = product(inverse(kToCorners), product(change.moved, kToCorners));
  return change;
}

void add_transformation(std::vector<double> m, const Matrix& moved, std::vector<Tag>& tags) {
  const Matrix back = inverse(moved);
  for (size_t row = 0; row < 12; row += 4) {
    const double across = m[row] / back[8];
    const double down = m[row + 1] / back[8];
    m[row] = across * back[0] + down * back[3];
    m[row + 1] = across * back[1] + down * back[4];
    m[row + 3] += across * back[2] + down * back[5];
  }
  // More programs read a scale and a tie point, but those suit only a map with north at its top.
  const bool is_north_up = m[0] > 0 && m[5] < 0 && m[1] == 0 && m[4] == 0 && m[8] == 0 && m[9] == 0;
  if (!is_north_up) {
    tags.push_back(Tag::of_reals(kTransformationTag, m));
    return;
  }
  tags.push_back(Tag::of_reals(kPixelScaleTag, std::array{m[0], -m[5], m[10]}));
  tags.push_back(Tag::of_reals(kTiePointTag, std::array{0.0, 0.0, 0.0, m[3], m[7], m[11]}));
}

/// A line or a column is an offset, plus a scale times a ratio of polynomials. So the model can
/// follow any change that keeps or swaps the axes.
std::vector<double> moved_camera_model(std::vector<double> model, const PageChange& change) {
  // Each pair has the line's place first, and the column's second.
  constexpr size_t kOffsets = 2;
  constexpr size_t kScales = 7;
  constexpr ptrdiff_t kPolynomials = 12;
  constexpr ptrdiff_t kTerms = 40;
  const Matrix& m = change.moved;
  const auto [column, line] = change.point(model[kOffsets + 1], model[kOffsets]);
  model[kOffsets] = line;
  model[kOffsets + 1] = column;
  if (change.swaps_axes()) {
    std::swap(model[kScales], model[kScales + 1]);
    const auto lines = model.begin() + kPolynomials;
    std::swap_ranges(lines, lines + kTerms, lines + kTerms);
  }
  model[kScales] *= (m[3] + m[4]) / m[8];
  model[kScales + 1] *= (m[0] + m[1]) / m[8];
  return model;
}

bool still_holds(const XmlElement& item, const PageChange& change) {
  const std::string_view domain = item.attribute("domain");
  const std::string_view role = item.attribute("role");
  if (item.attribute("name").starts_with("STATISTICS_") || domain == "IMAGE_STRUCTURE") {
    return false;
  }
  // These domains are in pixels.
  if (domain == "TILING_SCHEME" || domain == "RPC" || domain == "GEOLOCATION") {
    return change.keeps_places();
  }
  if (role == "description" || role == "colorinterp") {
    return change.before.samples == change.after.samples;
  }
  return change.values_hold;
}

/// Returns "" if no item is left.
std::string kept_gdal_xml(std::string_view xml, const PageChange& change) {
  bool has_any = false;
  try {
    const std::string kept = replace_elements(xml, [&](const XmlElement& root) {
      const std::string items = replace_elements(root.content, [&](const XmlElement& item) {
        const bool holds = still_holds(item, change);
        has_any |= holds;
        return std::string(holds ? item.whole : "");
      });
      return fmt::format("{}{}{}", root.start_tag, items, root.end_tag());
    });
    return has_any ? kept : "";
  } catch (const DecodeError&) {
    return "";  // GDAL ignores it too.
  }
}

/// GDAL puts a page's mask after it, among its overviews.
bool is_followed_by_mask(const TiffDirectory& tags) {
  constexpr int kMostOverviews = 64;
  std::optional<TiffDirectory> next = tags.other_at(tags.next());
  for (int i = 0; next && i < kMostOverviews; ++i, next = tags.other_at(next->next())) {
    const int64_t kind = next->integer(TIFFTAG_SUBFILETYPE, 0);
    if ((kind & FILETYPE_REDUCEDIMAGE) == 0) return (kind & FILETYPE_MASK) != 0;
  }
  return false;
}

}  // namespace

std::shared_ptr<const GeoReference> read_geo_reference(const TiffDirectory& tags) {
  GeoReference geo{PageForm::of(tags)};
  for (const uint16_t number : {kGeoKeysTag, kGeoRealsTag, kGeoTextsTag}) {
    if (std::optional<Tag> tag = tags.tag(number)) geo.keys.push_back(*std::move(tag));
  }
  geo.pixel_is_point = says_pixel_is_point(tags.integers(kGeoKeysTag));
  std::vector<double> scale = tags.reals(kPixelScaleTag);
  std::vector<double> ties = tags.reals(kTiePointTag);
  scale.resize(3);
  ties.resize(ties.size() / kTiePointValues * kTiePointValues);
  if (scale[0] != 0 && scale[1] != 0 && !ties.empty()) {
    // As GDAL does, take a negative scale for its writer's mistake.
    const std::array<double, 3> steps{scale[0], -std::abs(scale[1]), scale[2]};
    geo.transformation.resize(16);
    for (size_t axis = 0; axis < 3; ++axis) {
      geo.transformation[5 * axis] = steps[axis];
      geo.transformation[4 * axis + 3] = ties[3 + axis] - ties[axis] * steps[axis];
    }
    geo.transformation[15] = 1;
  } else if (std::vector<double> matrix = tags.reals(kTransformationTag); matrix.size() == 16) {
    geo.transformation = std::move(matrix);
  } else {
    geo.control_points = std::move(ties);
  }
  geo.camera_model = tags.reals(kCameraModelTag);
  if (geo.camera_model.size() != kCameraModelValues) geo.camera_model.clear();
  geo.gdal_xml = tags.text(kGdalXmlTag);
  if (geo.keys.empty() && geo.transformation.empty() && geo.control_points.empty() &&
      geo.camera_model.empty() && geo.gdal_xml.empty()) {
    return nullptr;
  }
  geo.has_mask = is_followed_by_mask(tags);
  return std::make_shared<const GeoReference>(std::move(geo));
}

std::optional<double> read_no_data(const TiffDirectory& tags) {
  constexpr int64_t kMostBytes = 400;
  if (!tags.has(kNoDataTag)) return std::nullopt;
  return parse_whole_text<double>(trim(tags.text(kNoDataTag, kMostBytes)));
}

void add_geo_tags(const GeoReference& geo, const PageChange& change, std::vector<Tag>& tags) {
  const bool has_map = !geo.transformation.empty() || !geo.control_points.empty();
  const bool has_camera = !geo.camera_model.empty();
  const bool can_invert =
      std::ranges::all_of(inverse(change.moved), [](double v) { return std::isfinite(v); });
  const bool camera_follows = can_invert && (change.keeps_axes() || change.swaps_axes());
  if (has_map ? !change.is_affine() || !can_invert : has_camera && !camera_follows) {
    fail<Unsupported>("its {} cannot follow {}; --metadata none leaves it out",
                      has_map ? "geo-reference" : "camera model (RPCs)",
                      change.is_affine() ? "a rotation or a shear" : "a change of perspective");
  }
  if (geo.has_mask) {
    fail<Unsupported>(
        "it has a mask of the pixels with no data, which cannot be kept; --metadata none leaves it "
        "out");
  }
  tags.insert(tags.end(), geo.keys.begin(), geo.keys.end());
  const PageChange raster = geo.pixel_is_point ? between_centres(change) : change;
  if (!geo.transformation.empty()) add_transformation(geo.transformation, raster.moved, tags);
  if (std::vector<double> points = geo.control_points; !points.empty()) {
    for (size_t at = 0; at < points.size(); at += kTiePointValues) {
      std::ranges::copy(raster.point(points[at], points[at + 1]), &points[at]);
    }
    tags.push_back(Tag::of_reals(kTiePointTag, points));
  }
  if (has_camera && camera_follows) {
    tags.push_back(Tag::of_reals(kCameraModelTag,
                                 moved_camera_model(geo.camera_model, between_centres(change))));
  }
  if (const std::string xml = kept_gdal_xml(geo.gdal_xml, change); !xml.empty()) {
    tags.push_back(Tag::of_text(kGdalXmlTag, xml));
  }
}

Tag no_data_tag(double value) {
  return Tag::of_text(kNoDataTag, std::isnan(value) ? "nan" : fmt::format("{}", value));
}

}  // namespace pixlane::detail
