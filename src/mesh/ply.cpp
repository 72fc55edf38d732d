// Stanford PLY, as text or in either byte order: its vertices and faces.
#include <cmath>
#include <optional>

#include "core/text.h"
#include "mesh/formats.h"

namespace pixlane::detail {
namespace {

struct Type {
  std::array<std::string_view, 2> names;
  double (*take)(std::string_view&, std::endian);
};

template <class T>
double take_as(std::string_view& rest, std::endian order) {
  return static_cast<double>(take_binary<T>(rest, order));
}

constexpr auto kTypes = std::to_array<Type>({
    {{"char", "int8"}, take_as<int8_t>},
    {{"uchar", "uint8"}, take_as<uint8_t>},
    {{"short", "int16"}, take_as<int16_t>},
    {{"ushort", "uint16"}, take_as<uint16_t>},
    {{"int", "int32"}, take_as<int32_t>},
    {{"uint", "uint32"}, take_as<uint32_t>},
    {{"long", "int64"}, take_as<int64_t>},
    {{"float", "float32"}, take_as<float>},
    {{"double", "float64"}, take_as<double>},
});

const Type* type_named(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kTypes, [&](const Type& type) { return std::ranges::count(type.names, name) > 0; });
  if (found == kTypes.end()) fail<DecodeError>("the header has the unknown type {}", quote(name));
  return found;
}

struct Property {
  const Type* count_type;  ///< Null unless it is a list.
  const Type* type;
  std::string_view name;
};

struct Element {
  std::string_view name;
  int64_t count;
  std::vector<Property> properties{};

  [[nodiscard]] const Property* find(std::initializer_list<std::string_view> names,
                                     bool is_list) const {
    for (const Property& property : properties) {
      const bool is_named = std::ranges::count(names, property.name) > 0;
      if (is_named && is_list == (property.count_type != nullptr)) return &property;
    }
    fail<DecodeError>("the element {} has no property {}", name, *names.begin());
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {
    for (;;) {
      if (rest_.empty()) fail<DecodeError>("the header has no end_header");
      std::string_view line = take_line(rest_);
      const std::string_view keyword = take_word(line);
      if (keyword == "end_header") return;
      if (keyword == "format") set_format(take_word(line));
      if (keyword == "element") add_element(line);
      if (keyword == "property") add_property(line);
    }
  }

  MeshParts read() {
    for (const Element& element : elements_) {
      if (element.name == "tristrips") {
        fail<DecodeError>("it has triangle strips, which are not read");
      }
      try {
        read_element(element);
      } catch (const DecodeError&) {
        rethrow_about(fmt::format("{} {}", element.name.substr(0, 40), item_));
      }
    }
    if (!order_ && !take_word(rest_).empty()) {
      fail<DecodeError>("it has more than its header declares");
    }
    return std::move(parts_);
  }

 private:
  void set_format(std::string_view name) {
    if (name == "binary_little_endian") order_ = std::endian::little;
    if (name == "binary_big_endian") order_ = std::endian::big;
    if (!order_ && name != "ascii") {
      fail<DecodeError>("the header has the unknown format {}", quote(name));
    }
  }

  void add_element(std::string_view line) {
    const std::string_view name = take_word(line);
    const auto count = parse_whole_text<int64_t>(take_word(line));
    if (!count || *count < 0) fail<DecodeError>("the element {} has no count", quote(name));
    elements_.push_back({name, *count});
  }

  void add_property(std::string_view line) {
    if (elements_.empty()) fail<DecodeError>("the header has a property before any element");
    const std::string_view first = take_word(line);
    const Type* const count_type = first == "list" ? type_named(take_word(line)) : nullptr;
    const Type* const type = type_named(first == "list" ? take_word(line) : first);
    elements_.back().properties.push_back({count_type, type, take_word(line)});
  }

  double take(const Type& type) {
    if (order_) return type.take(rest_, *order_);
    const std::string_view word = take_word(rest_);
    if (word.empty()) fail<DecodeError>("the file is truncated");
    return number_of(word);
  }

  int32_t take_whole(const Type& type) {
    const double number = take(type);
    if (number < 0 || number > INT32_MAX || number != std::floor(number)) {
      fail<DecodeError>("{} is not a count or an index", number);
    }
    return static_cast<int32_t>(number);
  }

  void end_line() {
    if (!order_ && !trim(take_line(rest_)).empty()) {
      fail<DecodeError>("its line has more numbers than the header declares");
    }
  }

  void read_list(const Property& list, bool is_polygon) {
    corners_.clear();
    for (int32_t left = take_whole(*list.count_type); left > 0; --left) {
      is_polygon ? corners_.push_back(take_whole(*list.type)) : static_cast<void>(take(*list.type));
    }
    parts_.add_polygon(corners_);
  }

  void read_element(const Element& element) {
    item_ = 0;
    if (element.count == 0 || element.properties.empty()) return;
    const bool is_vertex = element.name == "vertex";
    std::array<const Property*, 3> axes{};
    if (is_vertex) {
      axes = {element.find({"x"}, false), element.find({"y"}, false), element.find({"z"}, false)};
    }
    const Property* const polygon =
        element.name == "face" ? element.find({"vertex_indices", "vertex_index"}, true) : nullptr;
    for (; item_ < element.count; ++item_) {
      if (is_vertex) parts_.vertices.emplace_back();
      for (const Property& property : element.properties) {
        if (property.count_type != nullptr) {
          read_list(property, &property == polygon);
          continue;
        }
        const double value = take(*property.type);
        const size_t axis = std::ranges::find(axes, &property) - axes.begin();
        if (axis < axes.size()) parts_.vertices.back()[axis] = value;
      }
      end_line();
    }
  }

  std::string_view rest_;
  std::optional<std::endian> order_;  // Nothing for text.
  std::vector<Element> elements_;
  int64_t item_ = 0;
  std::vector<int32_t> corners_;
  MeshParts parts_;
};

}  // namespace

MeshParts parse_ply(std::string_view bytes) { return Reader(bytes).read(); }

}  // namespace pixlane::detail
