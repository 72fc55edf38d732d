#include "ops/registry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "core/once.h"
#include "core/text.h"
#include "ops/halftone_fields.h"
#include "ops/inference.h"
#include "ops/nesting.h"
#include "ops/step_fields.h"
#include "pixlane/operators.h"

namespace pixlane::detail {
namespace {

/// Throws for the first number that is not finite, and names its place in any nested lists.
void check_finite(const std::string& name, const Value& value) {
  if (const auto* number = value.get_if<double>(); number != nullptr && !std::isfinite(*number)) {
    fail("{} is {}; it must be finite", name, *number);
  }
  const auto* list = value.get_if<Value::List>();
  for (size_t i = 0; list != nullptr && i < list->size(); ++i) {
    check_finite(fmt::format("{}[{}]", name, i), (*list)[i]);
  }
}

[[noreturn]] void refuse(const Parameter& parameter, const Value& value) {
  if (parameter.kind == Kind::kWeights) check_finite(std::string(parameter.name), value);
  std::string allowed(parameter.allowed);
  if (parameter.kind == Kind::kNumbers) allowed = list_of(parameter.choices) + " finite numbers";
  if (parameter.kind == Kind::kChoice || parameter.kind == Kind::kChoiceOrNumber) {
    const auto* text = value.get_if<std::string>();
    const std::string_view match = text != nullptr ? closest(*text, parameter.choices) : "";
    allowed = list_of(parameter.choices);
    if (parameter.kind == Kind::kChoiceOrNumber) allowed += ", or a finite number";
    if (!match.empty()) allowed += fmt::format(" (did you mean {}?)", quote(match));
  }
  fail("{} is {}; it must be {}", parameter.name, show(value), allowed);
}

template <class T>
bool is_valid(const void* field, [[maybe_unused]] uint32_t choice_bits) {
  const T& value = *static_cast<const T*>(field);
  [[maybe_unused]] const auto is_choice = [&](size_t index) {
    return index < kWords<T>.size() && (choice_bits >> index & 1U) != 0;
  };
  if constexpr (std::is_enum_v<T>) {
    return is_choice(static_cast<size_t>(value));
  } else if constexpr (FieldType<T>::kKind == Kind::kChoice) {
    return !value || is_choice(static_cast<size_t>(*value));
  } else if constexpr (std::is_same_v<T, Numbers>) {
    return is_choice(value.values.size()) &&
           std::ranges::all_of(value.values, FieldType<double>::is_valid);
  } else {
    return FieldType<T>::is_valid(value);
  }
}

/// `field` is the parameter's member of the operator at `op`.
template <class T>
[[gnu::noinline]] void add_parameter(Operator& to, std::string_view name, std::string_view doc,
                                     Use use, uint32_t choice_bits, const void* op,
                                     const T& field) {
  Parameter& parameter =
      to.parameters.emplace_back(Parameter{name, doc, use, FieldType<T>::kKind, {}});
  for (size_t i = 0; i < kWords<T>.size(); ++i) {
    if ((choice_bits >> i & 1U) != 0) parameter.choices.push_back(kWords<T>[i]);
  }
  parameter.choice_bits = choice_bits;
  parameter.offset = reinterpret_cast<uintptr_t>(&field) - reinterpret_cast<uintptr_t>(op);
  parameter.read_field = [](const void* from) {
    return FieldType<T>::write(*static_cast<const T*>(from));
  };
  parameter.write_field = [](void* into, const Value& value) {
    auto typed = FieldType<T>::read(value);
    if (typed) *static_cast<T*>(into) = std::move(*typed);
    return typed.has_value();
  };
  parameter.is_valid = is_valid<T>;
  if constexpr (requires { FieldType<T>::kAllowed; }) parameter.allowed = FieldType<T>::kAllowed;
}

template <class Op>
void add_operator(std::vector<Operator>& all) {
  static constexpr auto kSignature = Op::signature();
  const Op defaults{};
  Operator& op = all.emplace_back();
  op.name = kSignature.name;
  op.summary = kSignature.summary;
  op.role = kSignature.role;
  op.traits = kSignature.traits | (op.role == Role::kMeasure ? unsigned{kReadsNative} : 0U);
  op.defaults = defaults;
  std::apply(
      [&](const auto&... field) {
        (add_parameter(op, field.name, field.doc, field.use, field.choices, &defaults,
                       defaults.*field.member),
         ...);
      },
      kSignature.fields);
  op.address = [](const Step& step) -> const void* { return step.get_if<Op>(); };
  op.check = []([[maybe_unused]] const Step& step) {
    if constexpr (requires { &Op::check; }) step.get_if<Op>()->check();
  };
  op.lower = []([[maybe_unused]] const Step& step, [[maybe_unused]] Chain& chain) {
    if constexpr (requires { &Op::lower; }) step.get_if<Op>()->lower(chain);
  };
  op.annotate = []([[maybe_unused]] const Step& step, [[maybe_unused]] Annotation& result) {
    if constexpr (requires { &Op::annotate; }) step.get_if<Op>()->annotate(result);
  };
  op.equals = [](const Step& a, const Step& b) { return *a.get_if<Op>() == *b.get_if<Op>(); };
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

const void* Parameter::address_in(const Step& step) const {
  return static_cast<const std::byte*>(operator_of(step).address(step)) + offset;
}

Value Parameter::get(const Step& step) const { return read_field(address_in(step)); }

void Parameter::set(Step& step, const Value& value) const try {
  if (!write_field(const_cast<void*>(address_in(step)), value)) refuse(*this, value);
} catch (const Error&) {
  rethrow_about(operator_of(step).name);
}

const Parameter& Operator::parameter(std::string_view typed) const {
  return find_named(std::span(parameters), typed, fmt::format("{}: unknown parameter", name));
}

std::span<const std::vector<Step>> held_steps(const Step& step) {
  const Operator& op = operator_of(step);
  if ((op.traits & kHoldsSteps) == 0) return {};
  const Parameter& first = op.parameters.front();
  if (first.kind == Kind::kStepLists) return first.in<std::vector<std::vector<Step>>>(step);
  return {&first.in<std::vector<Step>>(step), 1};
}

bool any_step(std::span<const Step> steps, FunctionRef<bool(const Step&)> test) {
  return std::ranges::any_of(steps, [&](const Step& step) {
    return test(step) || std::ranges::any_of(held_steps(step), [&](const std::vector<Step>& held) {
             return any_step(held, test);
           });
  });
}

unsigned traits_of(std::span<const Step> steps) {
  unsigned traits = 0;
  for (const Step& step : steps) {
    traits |= operator_of(step).traits;
    for (const std::vector<Step>& held : held_steps(step)) traits |= traits_of(held);
  }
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
  return !is_image_type(infer_shape(steps.last(1), {kUnknownSide, kUnknownSide}).dtype);
}

bool takes_tensors(const Step& step) {
  return !any_step({&step, 1}, [](const Step& each) {
    return (operator_of(each).traits & (kTakesTensors | kHoldsSteps)) == 0;
  });
}

const ToTensor* tensor_step(std::span<const Step> steps) {
  while (!steps.empty() && takes_tensors(steps.back())) steps = steps.first(steps.size() - 1);
  if (steps.empty()) return nullptr;
  const auto* views = steps.back().get_if<Views>();
  return views != nullptr ? tensor_step(views->views.front()) : steps.back().get_if<ToTensor>();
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
  return made_once([] {
    std::vector<Operator> all;
    [&]<class... Op>(OperatorList<Op...>) { (add_operator<Op>(all), ...); }(Operators());
    return all;
  });
}

const Operator& find_operator(std::string_view typed) {
  return find_named(operators(), typed, "unknown operator");
}

void check(const Step& step) {
  try {
    const Operator& op = operator_of(step);
    for (const Parameter& parameter : op.parameters) {
      if (!parameter.is_valid(parameter.address_in(step), parameter.choice_bits)) {
        refuse(parameter, parameter.get(step));
      }
    }
    if ((op.traits & kHoldsSteps) != 0) check_held_steps(step);
    op.check(step);
  } catch (const Error&) {
    rethrow_about(operator_of(step).name);
  }
}

void lower(const Step& step, Chain& chain) {
  try {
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
