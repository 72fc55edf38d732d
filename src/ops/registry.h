// The operators' field lists, readable at run time.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "core/value.h"
#include "ops/annotation.h"
#include "ops/chain.h"
#include "pixlane/parameters.h"
#include "pixlane/step.h"

namespace pixlane::detail {

enum class Kind : uint8_t {
  kBool,
  kInteger,
  kNumber,
  kChoice,
  kSize,
  kOptionalSize,
  kRange,
  kPerChannel,
  kFillOrNoise,
  kNumbers,
  kWeights,
  kScales,
  kOptionalNumber,
  kText,
  kColours,
  kTone,
  kOptionalInteger,
  kOptionalBool,
  kChoiceOrNumber,
  kList,
  kSteps,
  kStepLists,
  kFunction
};

struct Parameter {
  std::string_view name;
  std::string_view doc;
  Use use;
  Kind kind;
  std::vector<std::string_view> choices;  ///< The words it takes; or for `kNumbers`, how many.

  [[nodiscard]] Value get(const Step& step) const;
  /// Throws `InvalidArgument` if the value is not of the parameter's kind.
  void set(Step& step, const Value& value) const;

  /// The field itself, whose type `T` must be the one that its kind stands for.
  template <class T>
  [[nodiscard]] const T& in(const Step& step) const {
    return *static_cast<const T*>(address_in(step));
  }
  template <class T>
  [[nodiscard]] T& in(Step& step) const {
    return const_cast<T&>(in<T>(std::as_const(step)));
  }
  [[nodiscard]] const void* address_in(const Step& step) const;

  // The rest leads to the field. These functions are compiled once for each type of field, which is
  // far quicker than once for each field.
  uint32_t choice_bits = 0;
  size_t offset = 0;  ///< Where the field is in its operator.
  Value (*read_field)(const void* field) = nullptr;
  bool (*write_field)(void* field, const Value& value) = nullptr;
  bool (*is_valid)(const void* field, uint32_t choice_bits) = nullptr;
  std::string_view allowed{};  ///< Completes "it must be ...", unless there are choices.
};

struct Operator {
  std::string_view name;
  std::string_view summary;
  Role role;
  unsigned traits;  ///< Bits of `Trait`.
  Step defaults;
  std::vector<Parameter> parameters;
  // Each takes a step that holds this operator.
  const void* (*address)(const Step&);
  void (*check)(const Step&);
  void (*lower)(const Step&, Chain&);
  void (*annotate)(const Step&, Annotation&);
  bool (*equals)(const Step&, const Step&);

  /// Whether it is of use as the only step, on one image. The command has only such operators.
  [[nodiscard]] bool serves_alone() const {
    return (traits & (kHoldsSteps | kMakesViews | kOnBatch | kForTargets | kCallsBack)) == 0;
  }
  /// Throws, with a suggestion, if there is none of that name.
  [[nodiscard]] const Parameter& parameter(std::string_view typed) const;
};

/// In the order of `Operators`.
std::span<const Operator> operators();
inline const Operator& operator_of(const Step& step) { return operators()[step.index()]; }
/// Returns the lists of steps that a step holds.
std::span<const std::vector<Step>> held_steps(const Step& step);
/// Whether `test` is true of one of the steps, or of one that they hold.
bool any_step(std::span<const Step> steps, FunctionRef<bool(const Step&)> test);
/// Returns the traits that any of the steps has, or any that they hold.
unsigned traits_of(std::span<const Step> steps);
/// Returns the first operator of this type, or null. Held steps do not count.
template <class Op>
const Op* find_step(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (const auto* op = step.get_if<Op>()) return op;
  }
  return nullptr;
}
bool has_random_step(std::span<const Step> steps);

/// Whether the checked steps' result is not an image: the last step is a measure, or makes codes
/// of a type that no image has.
bool ends_in_measure(std::span<const Step> steps);
/// Whether the step can follow `ToTensor`.
bool takes_tensors(const Step& step);
/// Returns the step that makes the result a tensor, or null if there is none. Of several views, the
/// first one counts.
const ToTensor* tensor_step(std::span<const Step> steps);
Annotation annotation_of(std::span<const Step> steps);

/// Throws, with a suggestion, if there is none of that name.
const Operator& find_operator(std::string_view typed);

/// Throws unless the parameters are valid. Like `lower`, it names the operator in its errors.
void check(const Step& step);
/// Adds a checked step to the chain. `Decode` adds nothing.
void lower(const Step& step, Chain& chain);

}  // namespace pixlane::detail
