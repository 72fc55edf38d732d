#include "codecs/tiff/ome.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "codecs/codec.h"
#include "codecs/tiff/xml.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

[[noreturn]] void refuse_ome(std::string_view reason) {
  fail<Unsupported>("its OME description cannot be kept, because {}; --metadata none leaves it out",
                    reason);
}

/// It is held to a range in which products of three cannot overflow.
int64_t count_in(const XmlElement& element, std::string_view key, int64_t absent) {
  return std::clamp<int64_t>(
      parse_whole_text<int64_t>(trim(element.attribute(key))).value_or(absent), 0, 2'000'000);
}

void for_each_child(const XmlElement& parent, std::string_view name,
                    FunctionRef<void(const XmlElement&)> visit) {
  for_each_element(parent.content, [&](const XmlElement& child) {
    if (child.name == name) visit(child);
  });
}

/// The element with another start tag, and with its children replaced.
std::string rebuilt(const XmlElement& element, std::string start_tag,
                    FunctionRef<std::string(const XmlElement&)> replacement) {
  start_tag += replace_elements(element.content, replacement);
  return start_tag += element.end_tag();
}

std::string type_name(const PageForm& form) {
  if (form.kind == NumberKind::kFloat) return "float";
  if (form.bits == 1) return "bit";
  return fmt::format("{}int{}", form.kind == NumberKind::kUnsigned ? "u" : "",
                     (form.bits + 7) / 8 * 8);
}

/// Whether pixels of this width and height have lost their right angles because they are oblong.
bool is_skewed(const std::array<double, 2>& sizes, const PageChange& change) {
  const Matrix back = inverse(change.moved);
  const std::array across{back[0] * sizes[0], back[3] * sizes[1]};
  const std::array down{back[1] * sizes[0], back[4] * sizes[1]};
  const double cosine = (across[0] * down[0] + across[1] * down[1]) /
                        (std::hypot(across[0], across[1]) * std::hypot(down[0], down[1]));
  return Metadata{.resolution = sizes}.pixel_aspect() != 1 && std::abs(cosine) > 0.02;
}

void follow_physical_size(const XmlElement& pixels, const PageChange& change, std::string& tag) {
  constexpr std::array<std::string_view, 2> kSizes{"PhysicalSizeX", "PhysicalSizeY"};
  constexpr std::array<std::string_view, 2> kUnits{"PhysicalSizeXUnit", "PhysicalSizeYUnit"};
  if (change.moved == kIdentity) return;
  std::array<double, 2> sizes{};
  std::array<std::string, 2> units;
  for (size_t axis = 0; axis < 2; ++axis) {
    sizes[axis] = parse_whole_text<double>(trim(pixels.attribute(kSizes[axis]))).value_or(0);
    units[axis] = pixels.attribute(kUnits[axis]);
    std::erase(units[axis], '"');
  }
  const std::array known{std::isnormal(sizes[0]), std::isnormal(sizes[1])};
  // At any other angle, each new size depends on both of the old.
  const bool is_square_on = change.keeps_axes() || change.swaps_axes();
  const bool can_mix = known[0] && known[1] && units[0] == units[1];
  if (can_mix && change.is_affine() && is_skewed(sizes, change)) {
    refuse_ome("the steps would skew its pixels, unless a resize first made them square");
  }
  sizes = change.pixel_size(known[0] ? sizes[0] : 1, known[1] ? sizes[1] : 1);
  for (size_t axis = 0; axis < 2; ++axis) {
    const size_t was = change.swaps_axes() ? 1 - axis : axis;
    const bool holds = sizes[axis] > 0 && (is_square_on ? known[was] : can_mix);
    set_attribute(tag, kSizes[axis], holds ? fmt::format("{:.15g}", sizes[axis]) : "");
    set_attribute(tag, kUnits[axis], holds ? units[was] : "");
  }
}

/// Rewrites one Pixels element. Its TiffData elements say which directories hold which planes.
class PixelsWriter {
 public:
  PixelsWriter(const XmlElement& pixels, std::span<const OmeRun> runs)
      : pixels_(pixels), runs_(runs), is_one_page_(runs.size() == 1 && runs[0].count == 1) {
    for_each_child(pixels, "TiffData", [&](const XmlElement& data) { note(data); });
  }

  /// Null if none of its planes was written.
  [[nodiscard]] const PageChange* change() const { return change_; }
  /// Whether it has lost planes.
  [[nodiscard]] bool is_cut() const { return is_one_page_ && planes() > 1; }

  [[nodiscard]] std::string text() const {
    const PageForm& form = change_->after;
    std::string tag(pixels_.start_tag);
    const auto set = [&](std::string_view key, const auto& value) {
      set_attribute(tag, key, fmt::format("{}", value));
    };
    const auto update = [&](std::string_view key, const auto& value) {
      if (!pixels_.attribute(key).empty()) set(key, value);
    };
    set("SizeX", form.width);
    set("SizeY", form.height);
    set("SizeC", (is_cut() ? 1 : size_along('C')) * form.samples);
    if (is_cut()) set("SizeZ", 1);
    if (is_cut()) set("SizeT", 1);
    update("Type", type_name(form));
    update("PixelType", type_name(form));
    update("BigEndian", false);
    update("Interleaved", form.samples > 1 && !form.is_planar);
    if (!change_->values_hold || change_->before.bits != form.bits) update("SignificantBits", "");
    follow_physical_size(pixels_, *change_, tag);
    int64_t channel = 0;
    return rebuilt(pixels_, tag, [&](const XmlElement& child) {
      if (child.name == "Channel") return channel_text(child, channel++);
      if (child.name == "TiffData") return data_text(child);
      return std::string(child.name == "Plane" && is_cut() ? "" : child.whole);
    });
  }

 private:
  /// The number of planes along an axis. SizeC counts each plane's samples too.
  [[nodiscard]] int64_t size_along(char axis) const {
    const int64_t size = count_in(pixels_, fmt::format("Size{}", axis), 1);
    const int64_t samples = axis == 'C' ? std::max<int64_t>(change_->before.samples, 1) : 1;
    return std::max<int64_t>(size / samples, 1);
  }
  [[nodiscard]] int64_t planes() const {
    return size_along('Z') * size_along('C') * size_along('T');
  }

  /// The directories that an element names, from the first to after the last.
  static std::array<int64_t, 2> range_of(const XmlElement& data) {
    const int64_t first = count_in(data, "IFD", 0);
    const int64_t count = count_in(
        data, "PlaneCount", count_in(data, "NumPlanes", data.attribute("IFD").empty() ? 0 : 1));
    return {first, count > 0 ? first + count : INT64_MAX};
  }

  [[nodiscard]] std::span<const OmeRun> runs_of(const XmlElement& data) const {
    const auto [first, end] = range_of(data);
    const auto start = std::ranges::upper_bound(
        runs_, first, {}, [](const OmeRun& run) { return run.directory + run.count; });
    return {start, std::ranges::lower_bound(start, runs_.end(), end, {}, &OmeRun::directory)};
  }

  void note(const XmlElement& data) {
    for (const OmeRun& run : runs_of(data)) {
      if (change_ == nullptr) {
        change_ = &run.change;
        first_data_ = data;
      }
      if (run.change.after != change_->after) {
        refuse_ome("an image's planes differ in size or type");
      }
    }
  }

  /// The channel of the one page that was written. Planes go by the axes after "XY", the first
  /// fastest.
  [[nodiscard]] int64_t written_channel() const {
    int64_t plane = runs_[0].directory - range_of(first_data_)[0];
    const std::string_view order = pixels_.attribute("DimensionOrder");
    for (const char axis : order.substr(std::min<size_t>(2, order.size()), 3)) {
      plane += count_in(first_data_, fmt::format("First{}", axis), 0);
      if (axis == 'C') return plane % size_along('C');
      plane /= size_along(axis);
    }
    return 0;
  }

  [[nodiscard]] std::string channel_text(const XmlElement& channel, int64_t index) const {
    if (is_cut() && index != written_channel()) return "";
    if (change_->before.samples == change_->after.samples) return std::string(channel.whole);
    if (index >= size_along('C')) return "";
    std::string tag(channel.start_tag);
    set_attribute(tag, "SamplesPerPixel", std::to_string(change_->after.samples));
    return tag += channel.whole.substr(channel.start_tag.size());
  }

  /// Its child, which names the old file, is left out.
  [[nodiscard]] std::string data_text(const XmlElement& data) const {
    const std::span<const OmeRun> runs = runs_of(data);
    if (runs.empty() || (is_cut() && data.whole.data() != first_data_.whole.data())) return "";
    const auto [first, end] = range_of(data);
    if (!is_one_page_ && runs[0].directory > first) refuse_ome("it counts a preview as a plane");
    const auto page_of = [](const OmeRun& run, int64_t directory) {
      return run.page + std::clamp<int64_t>(directory - run.directory, 0, run.count);
    };
    const int64_t page = page_of(runs.front(), first);
    std::string tag(data.start_tag);
    set_attribute(tag, "IFD", std::to_string(page));
    set_attribute(tag, data.attribute("NumPlanes").empty() ? "PlaneCount" : "NumPlanes",
                  std::to_string(page_of(runs.back(), end) - page));
    for (const std::string_view key : {"FirstZ", "FirstC", "FirstT"}) {
      if (is_cut()) set_attribute(tag, key, "");
    }
    return tag += data.end_tag();
  }

  XmlElement pixels_;
  std::span<const OmeRun> runs_;
  bool is_one_page_;
  const PageChange* change_ = nullptr;
  XmlElement first_data_;  // The first with a plane that was written.
};

/// Returns "" if none of the image's planes was written.
std::string image_text(const XmlElement& image, std::span<const OmeRun> runs, bool keeps_regions) {
  std::optional<PixelsWriter> pixels;
  for_each_child(image, "Pixels", [&](const XmlElement& found) { pixels.emplace(found, runs); });
  if (!pixels || pixels->change() == nullptr) return "";
  const PixelsWriter& writer = *pixels;
  bool has_pixels = false;
  return rebuilt(image, std::string(image.start_tag), [&](const XmlElement& child) {
    if (child.name == "Pixels") return std::exchange(has_pixels, true) ? "" : writer.text();
    // An annotation may divide an axis into two.
    const bool is_stale = (child.name == "ROIRef" && (!keeps_regions || writer.is_cut())) ||
                          (child.name == "AnnotationRef" && writer.is_cut());
    return std::string(is_stale ? "" : child.whole);
  });
}

}  // namespace

bool is_ome(std::string_view description) { return trim(description).ends_with("OME>"); }

void check_ome(std::string_view xml) {
  std::string_view file;
  bool has_others = false;
  const auto note_file = [&](const XmlElement& uuid) {
    const std::string_view name = trim(uuid.content);
    has_others |= !file.empty() && name != file;
    file = name;
  };
  const auto note_pixels = [&](const XmlElement& pixels) {
    for_each_child(pixels, "TiffData",
                   [&](const XmlElement& data) { for_each_child(data, "UUID", note_file); });
  };
  try {
    for_each_element(xml, [&](const XmlElement& root) {
      for_each_element(root.content, [&](const XmlElement& child) {
        has_others |= child.name == "BinaryOnly";
        if (child.name == "Image") for_each_child(child, "Pixels", note_pixels);
      });
    });
  } catch (const DecodeError& error) {
    refuse_ome(error.reason());
  }
  if (has_others) refuse_ome("it is one file of a set");
}

void add_to_runs(const OmeRun& run, std::vector<OmeRun>& runs) {
  if (!runs.empty() && runs.back().change == run.change &&
      runs.back().directory + runs.back().count == run.directory) {
    runs.back().count += run.count;
  } else {
    runs.push_back(run);
  }
}

std::string rewrite_ome(std::string_view xml, std::span<const OmeRun> runs) {
  // Regions of interest are drawn in the old pixels.
  const bool keeps_regions =
      std::ranges::all_of(runs, [](const OmeRun& run) { return run.change.keeps_places(); });
  bool has_image = false;
  std::string result = replace_elements(xml, [&](const XmlElement& root) {
    std::vector<std::string> images;
    for_each_child(root, "Image", [&](const XmlElement& image) {
      images.push_back(image_text(image, runs, keeps_regions));
    });
    const auto lost = std::ranges::count(images, std::string());
    has_image |= lost < std::ssize(images);
    std::string tag(root.start_tag);
    set_attribute(tag, "UUID", "");
    size_t next = 0;
    return rebuilt(root, tag, [&](const XmlElement& child) {
      if (child.name == "Image") return std::move(images[next++]);
      // These refer to images and regions.
      constexpr auto kGroups =
          std::to_array<std::string_view>({"Project", "Dataset", "Folder", "Plate", "Screen"});
      const bool is_stale = (lost > 0 && std::ranges::count(kGroups, child.name) > 0) ||
                            (!keeps_regions && (child.name == "ROI" || child.name == "Folder"));
      return std::string(is_stale ? "" : child.whole);
    });
  });
  if (!has_image) result.clear();
  return result;
}

}  // namespace pixlane::detail
