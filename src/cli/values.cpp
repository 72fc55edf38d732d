#include "cli/values.h"

#include <algorithm>

#include "core/text.h"
#include "ops/number_table.h"

namespace pixlane::cli {

using namespace detail;

namespace {

Value parse_number(std::string_view text) {
  if (const auto integer = parse_whole_text<int64_t>(text)) return {*integer};
  const size_t slash = text.find('/');
  const auto above = parse_whole_text<double>(text.substr(0, slash));
  const auto below = slash == std::string_view::npos
                         ? std::optional(1.0)
                         : parse_whole_text<double>(text.substr(slash + 1));
  return above && below ? Value{*above / *below} : Value{std::string(text)};
}

/// Rows end at a semicolon, a new line or a closing bracket.
Value parse_rows(std::string_view text) {
  Value::List rows;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view row = rest.substr(0, rest.find_first_of(";\n])"));
    rest.remove_prefix(std::min(row.size() + 1, rest.size()));
    if (row.find_first_not_of(", \t\r") == std::string_view::npos) continue;
    rows.push_back(parse_value(row, Kind::kPerChannel));
    if (rows.back().get_if<Value::List>() == nullptr) rows.back() = {Value::List{rows.back()}};
  }
  return {std::move(rows)};
}

/// `8:1,16:2`, or rows. Plain numbers would not show which belong together.
Value parse_pairs(std::string_view text) {
  if (text.find(':') == std::string_view::npos) {
    return text.find_first_of(";])") == std::string_view::npos ? Value{std::string(text)}
                                                               : parse_rows(text);
  }
  std::string rows(text);
  std::ranges::replace_if(rows, [](char c) { return c == ',' || c == ' '; }, ';');
  std::ranges::replace(rows, ':', ',');
  return parse_rows(rows);
}

/// Grays, or rows. Colours in hexadecimal and the name of a file stay text.
Value parse_palette(std::string_view text) {
  if (text.find_first_not_of("0123456789.,:;()[] -") != std::string_view::npos ||
      parse_hex_colour(text.substr(0, text.find_first_of(",; ")))) {
    return {std::string(text)};
  }
  const bool has_rows = text.find_first_of(":;])") < text.size() - 1;
  return has_rows ? parse_pairs(text) : parse_value(text, Kind::kPerChannel);
}

}  // namespace

std::string dashed(std::string_view name) {
  std::string result(name);
  std::ranges::replace(result, '_', '-');
  return result;
}

std::string as_flags(std::string_view options) {
  std::string flags;
  while (!options.empty()) {
    const std::string_view option = options.substr(0, options.find(", "));
    options.remove_prefix(std::min(option.size() + 2, options.size()));
    const std::string_view name = option.substr(0, option.find('='));
    const std::string_view value = option.substr(name.size());
    flags += flags.empty() ? "--" : " --";
    flags += (value == "=False" ? "no-" : "") + dashed(name);
    if (value.starts_with("=\"")) flags.append(" ").append(value.substr(2, value.size() - 3));
  }
  return flags;
}

bool is_number(std::string_view text) {
  return parse_number(text).get_if<std::string>() == nullptr;
}

bool is_number_or_pair(std::string_view text) {
  const size_t end = text.find(':');
  return is_number(text.substr(0, end)) &&
         (end == std::string_view::npos || is_number(text.substr(end + 1)));
}

bool takes_a_list(Kind kind) {
  constexpr std::array kSingle{Kind::kBool,          Kind::kInteger,         Kind::kNumber,
                               Kind::kChoice,        Kind::kOptionalNumber,  Kind::kText,
                               Kind::kTone,          Kind::kOptionalInteger, Kind::kOptionalBool,
                               Kind::kChoiceOrNumber};
  return std::ranges::count(kSingle, kind) == 0;
}

Value parse_value(std::string_view text, Kind kind) {
  text = trim(text);
  if (kind == Kind::kChoiceOrNumber) kind = is_number(text) ? Kind::kNumber : Kind::kChoice;
  if (kind == Kind::kChoice) {
    std::string word = lower_case(text);
    std::ranges::replace(word, '-', '_');
    return {word};
  }
  if (kind == Kind::kInteger || kind == Kind::kNumber) return parse_number(text);
  if (lower_case(text) == "none") return {};
  if (kind == Kind::kOptionalNumber || kind == Kind::kOptionalInteger) return parse_number(text);
  if (kind == Kind::kText || kind == Kind::kTone) return {std::string(text)};
  if (kind == Kind::kColours) return parse_palette(text);
  if (kind == Kind::kWeights) return parse_rows(text);
  if (kind == Kind::kScales) return parse_pairs(text);
  Value::List list;
  const bool is_size = kind == Kind::kSize || kind == Kind::kOptionalSize;
  const std::string_view separators = is_size ? ", ()[]xX" : ", \t()[]";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find_first_of(separators));
    if (!item.empty() && !is_number(item)) return {std::string(text)};
    if (!item.empty()) list.push_back(parse_number(item));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  // "224x" is half a pair, not one number.
  if (text.ends_with('x') || text.starts_with('x') || list.empty()) return {std::string(text)};
  return list.size() == 1 ? list.front() : Value{std::move(list)};
}

std::string as_typed(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (value.get_if<std::monostate>() != nullptr) return "none";
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr) return show(value);
  std::string typed;
  for (const Value& item : *list) {
    std::string part = as_typed(item);
    std::ranges::replace(part, ',', ':');
    typed += (typed.empty() ? "" : ",") + part;
  }
  return typed;
}

std::string placeholder(const Parameter& parameter) {
  switch (parameter.kind) {
    case Kind::kOptionalInteger:
    case Kind::kInteger: return "N";
    case Kind::kOptionalNumber:
    case Kind::kNumber: return "X";
    case Kind::kText: return "TEXT";
    case Kind::kColours: return "GRAY,...|R,G,B;...|RRGGBB,...|FILE";
    case Kind::kTone: return "encoded|linear|FILE";
    case Kind::kSize:
    case Kind::kOptionalSize: return "N|HxW";
    case Kind::kRange: return "LOW,HIGH";
    case Kind::kPerChannel:
    case Kind::kList:
    case Kind::kNumbers: return "X[,X...]";
    case Kind::kFillOrNoise: return "X[,X...]|random";
    case Kind::kWeights: return "X,X...[;X,X...]";
    case Kind::kScales: return "POINTS:RADIUS[,...]";
    default: break;
  }
  std::string choices;
  for (const std::string_view choice : parameter.choices) {
    choices += choices.empty() ? "" : "|";
    choices += choice;
  }
  return parameter.kind == Kind::kChoiceOrNumber ? choices + "|X" : choices;
}

}  // namespace pixlane::cli
