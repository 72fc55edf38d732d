#include "codecs/tiff/xml.h"

#include <algorithm>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kXmlSpaces = " \t\r\n";
constexpr std::string_view kNameEnds = " \t\r\n/>";

[[noreturn]] void fail_xml() { fail<DecodeError>("its XML is not well formed"); }

/// A tag, a comment or the like.
struct Markup {
  size_t end;
  int depth;  ///< What it adds to the depth.
  bool starts_element;
};

Markup markup_at(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  const auto after = [&](std::string_view mark, size_t from) {
    const size_t found = text.find(mark, from);
    if (found == kNowhere) fail_xml();
    return found + mark.size();
  };
  if (rest.starts_with("<!--")) return {after("-->", at + 4), 0, false};
  if (rest.starts_with("<![CDATA[")) return {after("]]>", at), 0, false};
  if (rest.starts_with("<?")) return {after("?>", at + 2), 0, false};
  if (rest.starts_with("<!")) return {after(">", at), 0, false};
  if (rest.starts_with("</")) return {after(">", at), -1, false};
  // An attribute's value may hold a ">".
  for (size_t i = at; i < text.size();) {
    if (text[i] == '>') return {i + 1, text[i - 1] == '/' ? 0 : 1, true};
    i = text[i] == '"' || text[i] == '\'' ? after(text.substr(i, 1), i + 1) : i + 1;
  }
  fail_xml();
}

/// Where an attribute is in a start tag, from the space before it to its closing quote.
struct AttributePlace {
  size_t start;
  size_t value;
  size_t end;
};

std::optional<AttributePlace> find_attribute(std::string_view tag, std::string_view key) {
  for (size_t start = tag.find_first_of(kNameEnds); start < tag.size();) {
    const size_t name = tag.find_first_not_of(kXmlSpaces, start);
    const size_t open = tag.find_first_of("\"'", start);
    const size_t close = open == kNowhere ? kNowhere : tag.find(tag[open], open + 1);
    if (close == kNowhere) break;
    const std::string_view before = tag.substr(name, open - name);
    if (before.substr(0, before.find_first_of("= \t\r\n")) == key) {
      return AttributePlace{start, open + 1, close + 1};
    }
    start = close + 1;
  }
  return std::nullopt;
}

}  // namespace

std::string_view XmlElement::attribute(std::string_view key) const {
  const std::optional<AttributePlace> place = find_attribute(start_tag, key);
  return place ? start_tag.substr(place->value, place->end - 1 - place->value) : "";
}

void for_each_element(std::string_view text, FunctionRef<void(const XmlElement&)> visit) {
  int64_t depth = 0;
  size_t start = 0;
  size_t inside = 0;
  for (size_t at = text.find('<'); at != kNowhere;) {
    const Markup markup = markup_at(text, at);
    if (markup.starts_element && depth == 0) {
      start = at;
      inside = markup.end;
    }
    depth += markup.depth;
    if (depth < 0) fail_xml();
    if (depth == 0 && (markup.starts_element || markup.depth < 0)) {
      const std::string_view tag = text.substr(start, inside - start);
      std::string_view name = tag.substr(1, tag.find_first_of(kNameEnds) - 1);
      name.remove_prefix(name.rfind(':') + 1);
      visit({name, text.substr(start, markup.end - start), tag,
             text.substr(inside, std::max(at, inside) - inside)});
    }
    at = text.find('<', markup.end);
  }
  if (depth != 0) fail_xml();
}

std::string replace_elements(std::string_view text,
                             FunctionRef<std::string(const XmlElement&)> replacement) {
  std::string result;
  size_t done = 0;
  for_each_element(text, [&](const XmlElement& element) {
    const auto start = static_cast<size_t>(element.whole.data() - text.data());
    result += text.substr(done, start - done);
    result += replacement(element);
    done = start + element.whole.size();
  });
  return result += text.substr(done);
}

void set_attribute(std::string& start_tag, std::string_view key, std::string_view value) {
  const std::string attribute = value.empty() ? "" : fmt::format(" {}=\"{}\"", key, value);
  if (const std::optional<AttributePlace> place = find_attribute(start_tag, key)) {
    start_tag.replace(place->start, place->end - place->start, attribute);
  } else {
    start_tag.insert(start_tag.size() - (start_tag.ends_with("/>") ? 2 : 1), attribute);
  }
}

}  // namespace pixlane::detail
