#include "codecs/heif/boxes.h"

#include <algorithm>
#include <array>

#include "codecs/exif.h"
#include "core/views.h"

namespace pixlane::detail {
namespace {

/// Takes numbers from the front of some bytes. Past the end, they are 0.
class Fields {
 public:
  explicit Fields(ByteSpan bytes) : rest_(bytes) {}

  ByteSpan bytes(uint64_t count) {
    const ByteSpan taken = rest_.first(std::min<uint64_t>(count, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  uint64_t number(int size) {
    uint64_t value = 0;
    for (const std::byte byte : bytes(size)) value = value << 8 | std::to_integer<uint64_t>(byte);
    return value;
  }
  /// Later versions of a box have wider numbers for items.
  uint32_t id(bool is_wide) { return static_cast<uint32_t>(number(is_wide ? 4 : 2)); }
  [[nodiscard]] ByteSpan rest() const { return rest_; }

 private:
  ByteSpan rest_;
};

struct BoxHeader {
  std::string_view type;
  uint64_t data_bytes = 0;  ///< All ones for a box that runs to the end.
};

BoxHeader take_header(Fields& fields) {
  uint64_t size = fields.number(4);
  const std::string_view type = as_text(fields.bytes(4));
  const uint64_t header_bytes = size == 1 ? 16 : 8;
  if (size == 1) size = fields.number(8);
  return {type, size < header_bytes ? UINT64_MAX : size - header_bytes};
}

struct Box {
  std::string_view type;
  ByteSpan data;
};

std::vector<Box> boxes_in(ByteSpan bytes) {
  std::vector<Box> boxes;
  for (Fields fields(bytes); !fields.rest().empty();) {
    const BoxHeader header = take_header(fields);
    boxes.push_back({header.type, fields.bytes(header.data_bytes)});
  }
  return boxes;
}

/// What a "full" box starts with.
struct Version {
  explicit Version(Fields& fields) : number(fields.number(1)), flags(fields.number(3)) {}

  uint64_t number;
  uint64_t flags;
};

std::string number_bytes(uint64_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> 8 * size);
  return bytes;
}

std::string box_of(std::string_view type, const std::string& data) {
  return number_bytes(data.size() + 8, 4).append(type).append(data);
}

int after_orientation(int first, int second) {
  const auto cut = [](int orientation) { return Cut::upright({1, 1, 1}, orientation); };
  int both = 1;
  while (cut(both) != cut(first).then(cut(second))) ++both;
  return both;
}

void apply_property(const Box& property, HeifItem& item) {
  Fields fields(property.data);
  if (property.type == "irot") {
    item.orientation = after_rotation(item.orientation, static_cast<int>(fields.number(1)));
  } else if (property.type == "imir") {
    item.orientation = after_mirror(item.orientation, static_cast<int>(fields.number(1)));
  } else if (property.type == "clap") {
    item.is_cropped = true;
  } else if (property.type == "hvcC") {
    constexpr size_t kChromaFormatAt = 16;
    fields.bytes(kChromaFormatAt);
    item.is_gray_hevc = (fields.number(1) & 3) == 0;
  }
}

}  // namespace

int after_rotation(int orientation, int quarter_turns) {
  constexpr std::array kAnticlockwise{1, 8, 3, 6};
  return after_orientation(orientation, kAnticlockwise[quarter_turns & 3]);
}

int after_mirror(int orientation, int axis) {
  return after_orientation(orientation, (axis & 1) == 0 ? 4 : 2);
}

HeifBoxes::HeifBoxes(const ByteSource& source) {
  ByteReader file(source);
  bool has_meta = false;
  int64_t at = 0;
  while (at + 8 <= file.size()) {
    const ByteSpan start = file.view(at, 16);
    Fields fields(start);
    const BoxHeader header = take_header(fields);
    const std::string type(header.type);
    at += std::ssize(start) - std::ssize(fields.rest());
    const auto room = static_cast<uint64_t>(file.size() - at);
    const auto bytes = static_cast<int64_t>(std::min(header.data_bytes, room));
    if (header.data_bytes > room && header.data_bytes != UINT64_MAX &&
        (type == "ftyp" || type == "meta" || type == "moov" || type == "mdat")) {
      is_truncated_ = true;
    }
    if (type == "moov") has_tracks_ = true;
    if (type == "meta" && !std::exchange(has_meta, true)) {
      read_meta(file.view(at, std::min(bytes, kMostMetadataBytes)), at);
    }
    at += bytes;
  }
  if (!has_meta && !has_tracks_ && at + 8 > file.size()) is_truncated_ = true;
}

void HeifBoxes::read_meta(ByteSpan meta, int64_t offset) {
  Fields fields(meta);
  fields.number(4);
  for (const auto& [type, data] : boxes_in(fields.rest())) {
    if (type == "iinf") read_item_types(data);
    if (type == "iref") {
      read_references(data);
      references_ = {offset + (data.data() - meta.data()), std::string(as_text(data))};
    }
    if (type == "grpl") read_groups(data);
    if (type == "iprp") read_properties(data);
  }
}

void HeifBoxes::read_item_types(ByteSpan iinf) {
  constexpr auto kPictures = std::to_array<std::string_view>({"av01", "hvc1", "grid"});
  Fields list(iinf);
  list.id(Version(list).number > 0);  // This is the count.
  for (const Box& entry : boxes_in(list.rest())) {
    Fields fields(entry.data);
    const Version version(fields);
    if (entry.type != "infe" || version.number < 2) continue;
    const uint32_t id = fields.id(version.number > 2);
    fields.number(2);
    const bool is_hidden = (version.flags & 1) != 0;
    const std::string_view type = as_text(fields.bytes(4));
    items_[id].is_picture = std::ranges::count(kPictures, type) > 0 && !is_hidden;
    items_[id].is_tone_map = type == "tmap";
  }
}

void HeifBoxes::read_references(ByteSpan iref) {
  Fields list(iref);
  const bool is_wide = Version(list).number > 0;
  for (const auto& [type, data] : boxes_in(list.rest())) {
    Fields fields(data);
    const uint32_t from = fields.id(is_wide);
    fields.number(2);
    if (type == "thmb" || type == "auxl") items_[from].is_part = true;
    while (type == "dimg" && !fields.rest().empty()) items_[fields.id(is_wide)].is_part = true;
  }
}

void HeifBoxes::read_groups(ByteSpan grpl) {
  for (const auto& [type, data] : boxes_in(grpl)) {
    Fields fields(data);
    fields.bytes(16);  // The version, the group's number, its count and its first item.
    while (type == "altr" && !fields.rest().empty()) items_[fields.id(true)].is_part = true;
  }
}

void HeifBoxes::read_properties(ByteSpan iprp) {
  std::vector<Box> properties;
  for (const auto& [type, data] : boxes_in(iprp)) {
    if (type == "ipco") properties = boxes_in(data);
    if (type != "ipma") continue;
    Fields fields(data);
    const Version version(fields);
    const bool has_long_places = (version.flags & 1) != 0;
    for (uint64_t left = fields.number(4); left > 0 && !fields.rest().empty(); --left) {
      HeifItem& item = items_[fields.id(version.number > 0)];
      for (uint64_t count = fields.number(1); count > 0; --count) {
        // Places count from 1, below a bit that marks a property as essential.
        const uint64_t place =
            has_long_places ? fields.number(2) & 0x7FFF : fields.number(1) & 0x7F;
        if (place >= 1 && place <= properties.size()) apply_property(properties[place - 1], item);
      }
    }
  }
}

int64_t HeifBoxes::pictures() const {
  return std::ranges::count_if(
      items_, [](const auto& entry) { return entry.second.is_picture && !entry.second.is_part; });
}

Patch HeifBoxes::references_without_tone_maps() const {
  Fields list(as_bytes(references_.bytes));
  const bool is_wide = Version(list).number > 0;
  const int id_bytes = is_wide ? 4 : 2;
  std::string kept = references_.bytes.substr(0, 4);
  for (const auto& [type, data] : boxes_in(list.rest())) {
    Fields fields(data);
    const uint32_t from = fields.id(is_wide);
    fields.number(2);
    std::string targets;
    while (!fields.rest().empty()) {
      const uint32_t to = fields.id(is_wide);
      if (!item(to).is_tone_map) targets += number_bytes(to, id_bytes);
    }
    if (item(from).is_tone_map || targets.empty()) continue;
    kept += box_of(
        type, number_bytes(from, id_bytes) + number_bytes(targets.size() / id_bytes, 2) + targets);
  }
  // The tone map's own references leave room for a box that takes up the slack.
  if (kept.size() + 8 > references_.bytes.size()) return {};
  const std::string slack(references_.bytes.size() - kept.size() - 8, '\0');
  return {references_.offset - 8, box_of("iref", kept) + box_of("free", slack)};
}

HeifItem HeifBoxes::item(uint32_t id) const {
  const auto found = items_.find(id);
  return found == items_.end() ? HeifItem{} : found->second;
}

}  // namespace pixlane::detail
