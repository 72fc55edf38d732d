#include "core/json.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

/// Takes the events of nlohmann-json's parser. Its own documents would let a repeated key pass,
/// and take much longer to compile.
class Builder {
 public:
  explicit Builder(int max_depth) : max_depth_(max_depth) {}
  Builder(std::string_view unwanted, VisitRecord visit)
      : max_depth_(64), unwanted_(unwanted), visit_(visit) {}

  Value result() && { return std::move(root_); }

  bool null() { return add({}); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(int64_t number) { return add(number); }
  bool number_unsigned(uint64_t number) { return add(number); }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_array(size_t /*count*/) { return open(Value::List()); }
  bool start_object(size_t /*count*/) { return open(Value::Object()); }
  bool end_array() { return close(); }
  bool end_object() { return close(); }

  bool key(std::string& name) {
    if (unwanted_depth_ > 0) return true;
    if (!open_.back().keys.insert(name).second) fail("the key {} is given twice", quote(name));
    std::get<Value::Object>(open_.back().value.content).push_back({std::move(name), {}});
    return true;
  }

  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const std::exception& error) {
    const std::string_view message = error.what();  // It starts with "[json.exception.id] ".
    fail("it is not valid JSON: {}", message.substr(message.find(' ') + 1, 300));
  }

 private:
  struct Container {
    Value value;
    std::set<std::string> keys{};
  };

  /// Returns the name of the member whose value is being read at this depth, if it is an object's.
  [[nodiscard]] const std::string* name_at(size_t depth) const {
    const auto* object = open_[depth].value.get_if<Value::Object>();
    return object != nullptr ? &object->back().name : nullptr;
  }

  bool add(Value value) {
    if (unwanted_depth_ > 0) return true;
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (visit_ && open_.size() == 2 && name_at(0) != nullptr && name_at(1) == nullptr) {
      InterruptScope::poll();
      (*visit_)(*name_at(0), value);
    } else if (auto* list = std::get_if<Value::List>(&open_.back().value.content)) {
      list->push_back(std::move(value));
    } else {
      std::get<Value::Object>(open_.back().value.content).back().value = std::move(value);
    }
    return true;
  }

  bool open(Value container) {
    const std::string* member = visit_ && open_.size() == 3 ? name_at(2) : nullptr;
    if (member != nullptr && *member == unwanted_) {
      ++unwanted_depth_;
      return true;
    }
    if (std::ssize(open_) >= max_depth_) {
      fail<LimitError>("it is nested more than {} deep", max_depth_);
    }
    open_.push_back({std::move(container)});
    return true;
  }

  bool close() {
    if (unwanted_depth_ > 0) {
      --unwanted_depth_;
      return true;
    }
    Value finished = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(finished));
  }

  int max_depth_;
  std::string_view unwanted_;
  std::optional<VisitRecord> visit_;
  int64_t unwanted_depth_ = 0;
  std::vector<Container> open_;
  Value root_;
};

Value build(std::string_view text, Builder builder) {
  using Input = decltype(nlohmann::detail::input_adapter(text));
  // `json::sax_parse` would compile the parsers of five binary formats as well.
  nlohmann::detail::parser<nlohmann::json, Input>(nlohmann::detail::input_adapter(text), nullptr,
                                                  /*allow_exceptions_=*/true,
                                                  /*skip_comments=*/true)
      .sax_parse(&builder);
  return std::move(builder).result();
}

/// nlohmann-json's writer refuses names that are not UTF-8, so this one is ours.
void append_string(std::string_view text, std::string& json) {
  json += '"';
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    if (code == '\n') {
      json += "\\n";
    } else if (is_unprintable(code)) {
      json += fmt::format("\\u{:04x}", code);
    } else {
      if (code == '"' || code == '\\') json += '\\';
      json += bytes;
    }
  }
  json += '"';
}

void append(const Value& value, std::string& json) {
  if (const auto* text = value.get_if<std::string>()) {
    append_string(*text, json);
  } else if (const auto* list = value.get_if<Value::List>()) {
    json += '[';
    for (const Value& item : *list) {
      if (&item != list->data()) json += ", ";
      append(item, json);
    }
    json += ']';
  } else if (const auto* object = value.get_if<Value::Object>()) {
    json += '{';
    for (const Value::Member& member : *object) {
      if (&member != object->data()) json += ", ";
      append_string(member.name, json);
      append(member.value, json += ": ");
    }
    json += '}';
  } else if (const auto* number = value.get_if<double>()) {
    const std::string digits = std::isfinite(*number) ? show(value) : "null";
    json += digits;
    if (digits.find_first_not_of("-0123456789") == std::string::npos) json += ".0";
  } else {
    json += value.is_null() ? "null" : show(value);
  }
}

}  // namespace

Value parse_json(std::string_view text, int max_depth) { return build(text, Builder(max_depth)); }

Value parse_json_records(std::string_view text, std::string_view unwanted, VisitRecord visit) {
  return build(text, Builder(unwanted, visit));
}

std::string to_json(const Value& value) {
  std::string json;
  append(value, json);
  return json;
}

}  // namespace pixlane::detail
