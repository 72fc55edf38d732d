#include "ops/registry.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/text.h"
#include "ops/halftone_fields.h"
#include "ops/inference.h"
#include "pixlane/operators.h"

namespace pixlane::detail {
namespace {

template <class Op, class T>
std::vector<std::string_view> choices_of(const Field<Op, T>& field) {
  std::vector<std::string_view> choices;
  for (size_t i = 0; i < kWords<T>.size(); ++i) {
    if ((field.choices >> i & 1U) != 0) choices.push_back(kWords<T>[i]);
  }
  return choices;
}

[[noreturn]] void refuse_choice(std::string_view name, const Value& value,
                                std::span<const std::string_view> choices) {
  const auto* text = value.get_if<std::string>();
  const std::string_view match = text != nullptr ? closest(*text, choices) : "";
  fail("{} is {}; it must be {}{}", name, show(value), list_of(choices),
       match.empty() ? "" : " (did you mean " + quote(match) + "?)");
}

template <class Op, class T>
[[noreturn]] void refuse(const Field<Op, T>& field, const Value& value) {
  if constexpr (FieldType<T>::kKind == Kind::kChoice) {
    refuse_choice(field.name, value, choices_of(field));
  } else if constexpr (std::is_same_v<T, Numbers>) {
    fail("{} is {}; it must be {} finite numbers", field.name, show(value),
         list_of(choices_of(field)));
  } else {
    fail("{} is {}; it must be {}", field.name, show(value), FieldType<T>::kAllowed);
  }
}

template <class Op, class T>
void check_field(const Field<Op, T>& field, const Op& op) {
  const T& value = op.*field.member;
  bool valid = false;
  [[maybe_unused]] const auto is_choice = [&](size_t index) {
    return index < kWords<T>.size() && (field.choices >> index & 1U) != 0;
  };
  if constexpr (std::is_enum_v<T>) {
    valid = is_choice(static_cast<size_t>(value));
  } else if constexpr (FieldType<T>::kKind == Kind::kChoice) {
    valid = !value || is_choice(static_cast<size_t>(*value));
  } else if constexpr (std::is_same_v<T, Numbers>) {
    valid = is_choice(value.values.size()) &&
            std::ranges::all_of(value.values, FieldType<double>::is_valid);
  } else {
    valid = FieldType<T>::is_valid(value);
  }
  if (!valid) refuse(field, FieldType<T>::write(value));
}

template <class Op, class T>
Parameter parameter_of(const Field<Op, T>& field) {
  return {
      field.name,
      field.doc,
      field.use,
      FieldType<T>::kKind,
      choices_of(field),
      [field](const Step& step) { return FieldType<T>::write((*step.get_if<Op>()).*field.member); },
      [field](Step& step, const Value& value) {
        try {
          auto typed = FieldType<T>::read(value);
          if (!typed) refuse(field, value);
          (*step.get_if<Op>()).*field.member = std::move(*typed);
        } catch (const Error&) {
          rethrow_about(Op::signature().name);
        }
      }};
}

template <class Op>
Operator describe_operator() {
  constexpr auto kSignature = Op::signature();
  return {kSignature.name,
          kSignature.summary,
          kSignature.role,
          kSignature.traits | (kSignature.role == Role::kMeasure ? unsigned{kReadsNative} : 0U),
          Op{},
          std::apply(
              [](const auto&... field) { return std::vector<Parameter>{parameter_of(field)...}; },
              kSignature.fields),
          [](const Step& step) {
            static constexpr auto kFields = Op::signature().fields;
            const Op& op = *step.get_if<Op>();
            std::apply([&](const auto&... field) { (check_field(field, op), ...); }, kFields);
            if constexpr (requires { op.check(); }) op.check();
          },
          [](const Step& step, Chain& chain) {
            if constexpr (Op::signature().role != Role::kSource) step.get_if<Op>()->lower(chain);
          },
          []([[maybe_unused]] const Step& step, [[maybe_unused]] Annotation& result) {
            if constexpr (requires { &Op::annotate; }) step.get_if<Op>()->annotate(result);
          },
          [](const Step& a, const Step& b) { return *a.get_if<Op>() == *b.get_if<Op>(); }};
}

/// The one of `items` with the name `typed`.
template <class Item>
const Item& find_named(std::span<const Item> items, std::string_view typed, std::string_view what) {
  const auto found = std::ranges::find(items, typed, &Item::name);
  if (found != items.end()) return *found;
  std::vector<std::string_view> names;
  for (const Item& item : items) names.push_back(item.name);
  fail("{} {}; {}", what, quote(typed), suggest(typed, names));
}

}  // namespace

const Parameter& Operator::parameter(std::string_view typed) const {
  return find_named(std::span(parameters), typed, fmt::format("{}: unknown parameter", name));
}

unsigned traits_of(std::span<const Step> steps) {
  unsigned traits = 0;
  for (const Step& step : steps) traits |= operator_of(step).traits;
  return traits;
}

bool has_random_step(std::span<const Step> steps) {
  return std::ranges::any_of(
      steps, [](const Step& step) { return operator_of(step).role == Role::kRandom; });
}

bool ends_in_measure(std::span<const Step> steps) {
  if (steps.empty()) return false;
  const Operator& last = operator_of(steps.back());
  if ((last.traits & kMakesCodes) == 0) return last.role == Role::kMeasure;
  return infer_shape(steps.last(1), {kUnknownSide, kUnknownSide}).dtype > DType::kFloat32;
}

const ToTensor* tensor_step(std::span<const Step> steps) {
  while (!steps.empty() && (operator_of(steps.back()).traits & kTakesTensors) != 0) {
    steps = steps.first(steps.size() - 1);
  }
  return steps.empty() ? nullptr : steps.back().get_if<ToTensor>();
}

Annotation annotation_of(std::span<const Step> steps) {
  Annotation result;
  for (const Step& step : steps) {
    const Operator& op = operator_of(step);
    if ((op.traits & kKeepsValues) == 0) result.forget_palette();
    op.annotate(step, result);
  }
  return result;
}

std::span<const Operator> operators() {
  // Never destroyed: a host's threads may still be working while the process exits.
  static const auto* const all = []<class... Op>(OperatorList<Op...>) {
    return new std::vector{describe_operator<Op>()...};
  }(Operators());
  return *all;
}

const Operator& find_operator(std::string_view typed) {
  return find_named(operators(), typed, "unknown operator");
}

void check(const Step& step) {
  try {
    operator_of(step).check(step);
  } catch (const Error&) {
    rethrow_about(operator_of(step).name);
  }
}

void lower(const Step& step, Chain& chain) {
  try {
    chain.set_origin(operator_of(step).name);
    operator_of(step).lower(step, chain);
  } catch (const Error&) {
    rethrow_about(operator_of(step).name);
  }
}

}  // namespace pixlane::detail

pixlane::Step::Step() : Step(Decode{}) {}

bool pixlane::Step::operator==(const Step& other) const {
  return index_ == other.index_ && detail::operator_of(*this).equals(*this, other);
}
