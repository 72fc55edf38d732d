// For each type that a field may have: how it is read from a `Value`, written to one, and checked.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>
#include <variant>

#include "ops/registry.h"

namespace pixlane::detail {

/// Each specialisation has its `kKind`; `kAllowed`, which completes "it must be ..."; `read`, which
/// gives nothing for a value of another kind; `write`; and `is_valid`.
template <class T>
struct FieldType;

template <>
struct FieldType<bool> {
  static constexpr Kind kKind = Kind::kBool;
  static constexpr std::string_view kAllowed = "true or false";
  static std::optional<bool> read(const Value& value) {
    const auto* flag = value.get_if<bool>();
    return flag != nullptr ? std::optional(*flag) : std::nullopt;
  }
  static Value write(bool flag) { return {flag}; }
  static bool is_valid(bool /*flag*/) { return true; }
};

/// Nothing is null.
template <>
struct FieldType<std::optional<bool>> {
  static constexpr Kind kKind = Kind::kOptionalBool;
  static constexpr std::string_view kAllowed = "true, false or none";
  static std::optional<std::optional<bool>> read(const Value& value) {
    const auto flag = FieldType<bool>::read(value);
    return flag || value.get_if<std::monostate>() != nullptr ? std::make_optional(flag)
                                                             : std::nullopt;
  }
  static Value write(std::optional<bool> flag) { return flag ? Value{*flag} : Value{}; }
  static bool is_valid(std::optional<bool> /*flag*/) { return true; }
};

template <>
struct FieldType<int64_t> {
  static constexpr Kind kKind = Kind::kInteger;
  static constexpr std::string_view kAllowed = "a whole number";
  static std::optional<int64_t> read(const Value& value) {
    if (const auto* integer = value.get_if<int64_t>()) return *integer;
    // Exporters write 224.0, and people write 1e9.
    const auto* number = value.get_if<double>();
    if (number == nullptr || *number != std::floor(*number) || std::abs(*number) >= 0x1p63) {
      return std::nullopt;
    }
    return static_cast<int64_t>(*number);
  }
  static Value write(int64_t integer) { return {integer}; }
  static bool is_valid(int64_t /*integer*/) { return true; }
};

template <>
struct FieldType<double> {
  static constexpr Kind kKind = Kind::kNumber;
  static constexpr std::string_view kAllowed = "a finite number";
  static std::optional<double> read(const Value& value) {
    if (const auto* integer = value.get_if<int64_t>()) return static_cast<double>(*integer);
    if (const auto* large = value.get_if<uint64_t>()) return static_cast<double>(*large);
    const auto* number = value.get_if<double>();
    return number != nullptr ? std::optional(*number) : std::nullopt;
  }
  static Value write(double number) { return {number}; }
  static bool is_valid(double number) { return std::isfinite(number); }
};

/// Nothing is null.
template <>
struct FieldType<std::optional<double>> {
  static constexpr Kind kKind = Kind::kOptionalNumber;
  static constexpr std::string_view kAllowed = FieldType<double>::kAllowed;
  static std::optional<std::optional<double>> read(const Value& value) {
    const auto number = FieldType<double>::read(value);
    return number || value.get_if<std::monostate>() != nullptr ? std::make_optional(number)
                                                               : std::nullopt;
  }
  static Value write(std::optional<double> number) { return number ? Value{*number} : Value{}; }
  static bool is_valid(std::optional<double> number) { return std::isfinite(number.value_or(0)); }
};

/// Nothing is null.
template <>
struct FieldType<std::optional<int64_t>> {
  static constexpr Kind kKind = Kind::kOptionalInteger;
  static constexpr std::string_view kAllowed = FieldType<int64_t>::kAllowed;
  static std::optional<std::optional<int64_t>> read(const Value& value) {
    const auto integer = FieldType<int64_t>::read(value);
    return integer || value.get_if<std::monostate>() != nullptr ? std::make_optional(integer)
                                                                : std::nullopt;
  }
  static Value write(std::optional<int64_t> integer) { return integer ? Value{*integer} : Value{}; }
  static bool is_valid(std::optional<int64_t> /*integer*/) { return true; }
};

/// Empty is null. A number is taken as its text, for the operator to say what it lacks.
template <>
struct FieldType<std::string> {
  static constexpr Kind kKind = Kind::kText;
  static constexpr std::string_view kAllowed = "text";
  static std::optional<std::string> read(const Value& value) {
    if (value.get_if<std::monostate>() != nullptr) return "";
    if (FieldType<double>::read(value)) return show(value);
    const auto* text = value.get_if<std::string>();
    return text != nullptr ? std::optional(*text) : std::nullopt;
  }
  static Value write(const std::string& text) { return text.empty() ? Value{} : Value{text}; }
  static bool is_valid(const std::string& /*text*/) { return true; }
};

/// `Pair` made from a list of exactly two `Item`s.
template <class Pair, class Item>
std::optional<Pair> read_pair(const Value& value) {
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr || list->size() != 2) return std::nullopt;
  const auto first = FieldType<Item>::read(list->front());
  const auto second = FieldType<Item>::read(list->back());
  return first && second ? std::optional(Pair{*first, *second}) : std::nullopt;
}

template <>
struct FieldType<Size> {
  static constexpr Kind kKind = Kind::kSize;
  static constexpr std::string_view kAllowed = "a whole number, or two for height and width";
  static std::optional<Size> read(const Value& value) {
    // torchvision's presets give one number as a list of one.
    const auto* list = value.get_if<Value::List>();
    const Value& single = list != nullptr && list->size() == 1 ? list->front() : value;
    if (const auto side = FieldType<int64_t>::read(single)) return Size(*side);
    return read_pair<Size, int64_t>(value);
  }
  static Value write(const Size& size) {
    return size.single ? Value{size.height} : Value{Value::List{{size.height}, {size.width}}};
  }
  static bool is_valid(const Size& size) { return !size.single || size.height == size.width; }
};

template <>
struct FieldType<Range> {
  static constexpr Kind kKind = Kind::kRange;
  static constexpr std::string_view kAllowed = "two finite numbers";
  static std::optional<Range> read(const Value& value) { return read_pair<Range, double>(value); }
  static Value write(const Range& range) { return {Value::List{{range.low}, {range.high}}}; }
  static bool is_valid(const Range& range) {
    return std::isfinite(range.low) && std::isfinite(range.high);
  }
};

template <>
struct FieldType<PerChannel> {
  static constexpr Kind kKind = Kind::kPerChannel;
  static constexpr std::string_view kAllowed = "a finite number, or one for each channel";
  static std::optional<PerChannel> read(const Value& value) {
    const auto* list = value.get_if<Value::List>();
    std::vector<double> each;
    for (const Value& item : list != nullptr ? std::span(*list) : std::span(&value, 1)) {
      const auto number = FieldType<double>::read(item);
      if (!number) return std::nullopt;
      each.push_back(*number);
    }
    return PerChannel(std::move(each));
  }
  static Value write(const PerChannel& each) {
    if (each.values.size() == 1) return {each.values.front()};
    Value::List list;
    for (const double number : each.values) list.emplace_back(number);
    return {std::move(list)};
  }
  static bool is_valid(const PerChannel& each) {
    return !each.values.empty() && each.values.size() <= kMaxChannels &&
           std::ranges::all_of(each.values, FieldType<double>::is_valid);
  }
};

/// Nothing is null.
template <>
struct FieldType<std::optional<Size>> {
  static constexpr Kind kKind = Kind::kOptionalSize;
  static constexpr std::string_view kAllowed = FieldType<Size>::kAllowed;
  static std::optional<std::optional<Size>> read(const Value& value) {
    const auto size = FieldType<Size>::read(value);
    return size || value.get_if<std::monostate>() != nullptr ? std::make_optional(size)
                                                             : std::nullopt;
  }
  static Value write(const std::optional<Size>& size) {
    return size ? FieldType<Size>::write(*size) : Value{};
  }
  static bool is_valid(const std::optional<Size>& size) {
    return !size || FieldType<Size>::is_valid(*size);
  }
};

template <>
struct FieldType<FillOrNoise> {
  static constexpr Kind kKind = Kind::kFillOrNoise;
  static constexpr std::string_view kAllowed = "a finite number, one for each channel, or 'random'";
  static std::optional<FillOrNoise> read(const Value& value) {
    const FillOrNoise fill = FieldType<PerChannel>::read(value);
    const auto* text = value.get_if<std::string>();
    return fill || (text != nullptr && *text == "random") ? std::make_optional(fill) : std::nullopt;
  }
  static Value write(const FillOrNoise& fill) {
    return fill ? FieldType<PerChannel>::write(*fill) : Value{"random"};
  }
  static bool is_valid(const FillOrNoise& fill) {
    return !fill || FieldType<PerChannel>::is_valid(*fill);
  }
};

/// How many are valid depends on the field. None is null, and a matrix may come as rows of three.
template <>
struct FieldType<Numbers> {
  static constexpr Kind kKind = Kind::kNumbers;
  static std::optional<Numbers> read(const Value& value) {
    if (value.get_if<std::monostate>() != nullptr) return Numbers();
    if (auto flat = FieldType<PerChannel>::read(value)) return Numbers(std::move(flat->values));
    const auto* rows = value.get_if<Value::List>();
    if (rows == nullptr) return std::nullopt;
    Numbers all;
    for (const Value& row : *rows) {
      const auto three = FieldType<PerChannel>::read(row);
      if (!three || three->values.size() != 3) return std::nullopt;
      all.values.insert(all.values.end(), three->values.begin(), three->values.end());
    }
    return all;
  }
  static Value write(const Numbers& numbers) {
    return numbers.values.empty() ? Value{}
                                  : FieldType<PerChannel>::write(PerChannel(numbers.values));
  }
};

/// None is null, and one row is a plain list.
template <>
struct FieldType<Weights> {
  static constexpr Kind kKind = Kind::kWeights;
  static constexpr std::string_view kAllowed = "finite numbers: a list, or rows of equal length";
  static std::optional<Weights> read(const Value& value) {
    if (value.get_if<std::monostate>() != nullptr) return Weights();
    if (auto row = FieldType<PerChannel>::read(value)) return Weights(std::move(row->values));
    const auto* rows = value.get_if<Value::List>();
    if (rows == nullptr) return std::nullopt;
    Weights weights;
    for (const Value& item : *rows) {
      auto row = FieldType<PerChannel>::read(item);
      if (!row) return std::nullopt;
      weights.rows.push_back(std::move(row->values));
    }
    return weights;
  }
  static Value write(const Weights& weights) {
    Value::List rows;
    for (const auto& row : weights.rows) {
      Value::List numbers;
      for (const double number : row) numbers.emplace_back(number);
      rows.emplace_back(std::move(numbers));
    }
    if (rows.size() > 1) return {std::move(rows)};
    return rows.empty() ? Value{} : rows.front();
  }
  static bool is_valid(const Weights& weights) {
    return std::ranges::all_of(weights.rows, [&](const std::vector<double>& row) {
      return !row.empty() && row.size() == weights.rows.front().size() &&
             std::ranges::all_of(row, FieldType<double>::is_valid);
    });
  }
};

/// A pair may not stand alone, since `[8, 16]` may be meant as two numbers of points.
template <>
struct FieldType<std::vector<LbpScale>> {
  static constexpr Kind kKind = Kind::kScales;
  static constexpr std::string_view kAllowed =
      "pairs of whole points and a finite radius, such as [(8, 1)], or 8:1,16:2 for the command";
  static std::optional<std::vector<LbpScale>> read(const Value& value) {
    const auto* list = value.get_if<Value::List>();
    if (list == nullptr || list->empty()) return std::nullopt;
    std::vector<LbpScale> scales;
    for (const Value& item : *list) {
      const auto* pair = item.get_if<Value::List>();
      if (pair == nullptr || pair->size() != 2) return std::nullopt;
      const auto points = FieldType<int64_t>::read(pair->front());
      const auto radius = FieldType<double>::read(pair->back());
      if (!points || !radius) return std::nullopt;
      scales.push_back({*points, *radius});
    }
    return scales;
  }
  static Value write(const std::vector<LbpScale>& scales) {
    Value::List pairs;
    for (const LbpScale& scale : scales) {
      pairs.emplace_back(Value::List{{scale.points}, {scale.radius}});
    }
    return {std::move(pairs)};
  }
  static bool is_valid(const std::vector<LbpScale>& scales) {
    return !scales.empty() &&
           std::ranges::all_of(scales, FieldType<double>::is_valid, &LbpScale::radius);
  }
};

/// Which of its values are valid depends on the field.
template <class Enum>
  requires std::is_enum_v<Enum>
struct FieldType<Enum> {
  static constexpr Kind kKind = Kind::kChoice;
  static std::optional<Enum> read(const Value& value) {
    const auto* text = value.get_if<std::string>();
    if (text == nullptr) return std::nullopt;
    const auto* const found = std::ranges::find(kWords<Enum>, *text);
    if (found == kWords<Enum>.end()) return std::nullopt;
    return static_cast<Enum>(found - kWords<Enum>.begin());
  }
  static Value write(Enum choice) { return {std::string(word(choice))}; }
};

template <class Enum>
struct FieldType<std::variant<Enum, double>> {
  using Either = std::variant<Enum, double>;
  static constexpr Kind kKind = Kind::kChoiceOrNumber;
  static std::optional<Either> read(const Value& value) {
    if (const auto number = FieldType<double>::read(value)) return *number;
    if (const auto choice = FieldType<Enum>::read(value)) return *choice;
    return std::nullopt;
  }
  static Value write(const Either& either) {
    return std::visit([]<class T>(T each) { return FieldType<T>::write(each); }, either);
  }
  static bool is_valid(const Either& either) {
    const auto* number = std::get_if<double>(&either);
    return number != nullptr ? std::isfinite(*number)
                             : static_cast<size_t>(std::get<Enum>(either)) < kWords<Enum>.size();
  }
};

/// Any number of numbers. None is null, and one may stand alone.
template <>
struct FieldType<std::vector<double>> {
  static constexpr Kind kKind = Kind::kList;
  static constexpr std::string_view kAllowed = "a list of finite numbers";
  static std::optional<std::vector<double>> read(const Value& value) {
    if (value.is_null()) return std::vector<double>();
    auto each = FieldType<PerChannel>::read(value);
    return each ? std::optional(std::move(each->values)) : std::nullopt;
  }
  static Value write(const std::vector<double>& list) {
    return list.empty() ? Value{} : list_value(list);
  }
  static bool is_valid(const std::vector<double>& list) {
    return std::ranges::all_of(list, FieldType<double>::is_valid);
  }
};

/// Nothing is null or, as the command has it, "none".
template <class Enum>
  requires std::is_enum_v<Enum>
struct FieldType<std::optional<Enum>> {
  static constexpr Kind kKind = Kind::kChoice;
  static std::optional<std::optional<Enum>> read(const Value& value) {
    const auto choice = FieldType<Enum>::read(value);
    const auto* text = value.get_if<std::string>();
    const bool none = text != nullptr ? *text == "none" : value.get_if<std::monostate>() != nullptr;
    return choice || none ? std::make_optional(choice) : std::nullopt;
  }
  static Value write(const std::optional<Enum>& choice) {
    return choice ? FieldType<Enum>::write(*choice) : Value{};
  }
};

}  // namespace pixlane::detail
