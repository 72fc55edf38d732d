#include "ops/halftone_fields.h"

#include "core/text.h"
#include "ops/number_table.h"

namespace pixlane::detail {
namespace {

std::optional<std::vector<int>> read_entry(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return parse_hex_colour(trim(*text));
  const auto* list = value.get_if<Value::List>();
  std::vector<int> entry;
  for (const Value& item : list != nullptr ? std::span(*list) : std::span(&value, 1)) {
    const auto number = FieldType<int64_t>::read(item);
    if (!number || *number != static_cast<int>(*number)) return std::nullopt;
    entry.push_back(static_cast<int>(*number));
  }
  return entry;
}

/// Such as "#000,#fff".
std::optional<Colours> read_hex_list(std::string_view text) {
  Colours colours;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(",; "));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.empty()) continue;
    const auto colour = parse_hex_colour(word);
    if (!colour) return std::nullopt;
    colours.entries.push_back(*colour);
  }
  return colours.entries.empty() ? std::nullopt : std::optional(colours);
}

}  // namespace

bool names_file(Kind kind, const Value& value) {
  const auto* text = value.get_if<std::string>();
  return (kind == Kind::kColours || kind == Kind::kTone) && text != nullptr &&
         text->find_first_of("./") != std::string::npos && !text->starts_with('<') &&
         !text->starts_with('{');  // Those describe values of other types.
}

std::optional<Colours> FieldType<Colours>::read(const Value& value) {
  if (value.get_if<std::monostate>() != nullptr) return Colours();
  if (names_file(kKind, value)) return Colours::load(*value.get_if<std::string>());
  if (const auto* text = value.get_if<std::string>()) return read_hex_list(*text);
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr || list->empty()) return std::nullopt;
  Colours colours;
  for (const Value& item : *list) {
    auto entry = read_entry(item);
    if (!entry) return std::nullopt;
    colours.entries.push_back(std::move(*entry));
  }
  return colours;
}

Value FieldType<Colours>::write(const Colours& colours) {
  Value::List entries;
  for (const std::vector<int>& entry : colours.entries) {
    Value::List numbers;
    for (const int64_t number : entry) numbers.emplace_back(number);
    entries.push_back(numbers.size() == 1 ? numbers.front() : Value{numbers});
  }
  return entries.empty() ? Value{} : Value{std::move(entries)};
}

std::optional<Tone> FieldType<Tone>::read(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) {
    if (names_file(kKind, value)) return Tone::load(*text);
    return *text == "encoded" || *text == "linear" ? std::optional(Tone{*text == "linear"})
                                                   : std::nullopt;
  }
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr || list->empty()) return std::nullopt;
  Tone tone;
  for (const Value& item : *list) {
    const auto point = read_pair<std::array<double, 2>, double>(item);
    if (!point) return std::nullopt;
    tone.curve.push_back(*point);
  }
  return tone;
}

Value FieldType<Tone>::write(const Tone& tone) {
  if (tone.curve.empty()) return {tone.linear ? "linear" : "encoded"};
  Value::List points;
  for (const auto& [gray, measured] : tone.curve) {
    points.emplace_back(Value::List{{gray}, {measured}});
  }
  return {std::move(points)};
}

bool FieldType<Tone>::is_valid(const Tone& tone) {
  return std::ranges::all_of(tone.curve, [](const std::array<double, 2>& point) {
    return std::isfinite(point[0]) && std::isfinite(point[1]);
  });
}

}  // namespace pixlane::detail
