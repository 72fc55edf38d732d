// The operators' field lists, readable at run time.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/value.h"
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
  kTone
};

struct Parameter {
  std::string_view name;
  std::string_view doc;
  Use use;
  Kind kind;
  std::vector<std::string_view> choices;  ///< For `kChoice`; or for `kNumbers`, how many.
  std::function<Value(const Step&)> get;
  /// Throws `InvalidArgument` if the value is not of the parameter's kind.
  std::function<void(Step&, const Value&)> set;
};

struct Operator {
  std::string_view name;
  std::string_view summary;
  Role role;
  Step defaults;
  std::vector<Parameter> parameters;
  // Each takes a step that holds this operator.
  void (*check)(const Step&);
  void (*lower)(const Step&, Chain&);
  bool (*equals)(const Step&, const Step&);

  /// Throws, with a suggestion, if there is none of that name.
  [[nodiscard]] const Parameter& parameter(std::string_view typed) const;
};

/// In the order of `Operators`.
std::span<const Operator> operators();
inline const Operator& operator_of(const Step& step) { return operators()[step.index()]; }
/// Whether its result is not an image: it has that role, or makes codes of no image's type.
bool is_measure(const Step& step);
inline bool ends_in_measure(std::span<const Step> steps) {
  return !steps.empty() && is_measure(steps.back());
}
/// Throws, with a suggestion, if there is none of that name.
const Operator& find_operator(std::string_view typed);

/// Throws unless the parameters are valid. Like `lower`, it names the operator in its errors.
void check(const Step& step);
/// Adds a checked step to the chain. `Decode` adds nothing.
void lower(const Step& step, Chain& chain);

}  // namespace pixlane::detail
