#include "repeated_calls.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "arrays.h"
#include "core/activity.h"
#include "core/value.h"
#include "interpreter.h"
#include "ops/registry.h"
#include "pipeline/planned_call.h"
#include "steps.h"

namespace pixlane::python {
namespace {

using detail::PlannedCall;

constexpr int64_t kMostPlannedBytes = int64_t{2} << 20;
/// Quicker work keeps the GIL, since handing it to another thread takes about as long.
constexpr int64_t kQuickNanoseconds = 10'000;

/// Returns whether a value cannot change, and means the same on every call.
bool is_constant(nb::handle value, int depth = 0) {
  PyObject* const raw = value.ptr();
  if (!PyTuple_CheckExact(raw)) {
    return value.is_none() || PyBool_Check(raw) || PyLong_CheckExact(raw) ||
           PyFloat_CheckExact(raw) || PyUnicode_CheckExact(raw);
  }
  const auto places = std::views::iota(Py_ssize_t{0}, NB_TUPLE_GET_SIZE(raw));
  return std::ranges::all_of(places, [&](Py_ssize_t i) {
    return depth < detail::kMaxValueDepth && is_constant(NB_TUPLE_GET_ITEM(raw, i), depth + 1);
  });
}

/// Unlike with ==, 1 is neither True nor 1.0, and 0.0 is not -0.0.
bool is_same_value(nb::handle constant, nb::handle other) {
  PyObject* const a = constant.ptr();
  PyObject* const b = other.ptr();
  if (a == b || Py_TYPE(a) != Py_TYPE(b)) return a == b;
  if (PyFloat_CheckExact(a)) {
    return std::bit_cast<uint64_t>(PyFloat_AsDouble(a)) ==
           std::bit_cast<uint64_t>(PyFloat_AsDouble(b));
  }
  if (!PyTuple_CheckExact(a)) return constant.equal(other);
  const Py_ssize_t count = NB_TUPLE_GET_SIZE(a);
  if (count != NB_TUPLE_GET_SIZE(b)) return false;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!is_same_value(NB_TUPLE_GET_ITEM(a, i), NB_TUPLE_GET_ITEM(b, i))) return false;
  }
  return true;
}

/// A palette or a tone curve may be a file, which may have changed.
bool names_a_file(const Step& step, const nb::tuple& values) {
  const auto& parameters = detail::operator_of(step).parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const detail::Kind kind = parameters[i].kind;
    const bool may_be_file = kind == detail::Kind::kColours || kind == detail::Kind::kTone;
    if (may_be_file && nb::isinstance<nb::str>(values[i])) return true;
  }
  return false;
}

struct NotedCall {
  nb::object name;
  nb::object values;
  Shape shape;
  std::optional<bool> alpha;
  /// A plan is made when the call comes a second time, so one that never does costs little.
  bool is_due = true;
  std::shared_ptr<const PlannedCall> plan{};
  bool is_quick = false;
};

/// The GIL guards them. They are never destroyed, since the interpreter may be gone by then.
std::array<NotedCall, 16>& noted_calls() {
  static auto* const calls = new std::array<NotedCall, 16>;
  return *calls;
}

bool is_worth_a_plan(const ImageView& image) {
  return PlannedCall::takes(image) && image.shape.bytes() <= kMostPlannedBytes;
}

NotedCall* find_call(nb::handle name, const nb::tuple& values, const ImageView& image) {
  for (NotedCall& call : noted_calls()) {
    if (call.name.is(name) && call.shape == image.shape && call.alpha == image.alpha &&
        is_same_value(call.values, values)) {
      return &call;
    }
  }
  return nullptr;
}

std::shared_ptr<const PlannedCall> plan_of(nb::handle name, const nb::tuple& values,
                                           const ImageView& image) {
  const Step step = to_step(nb::cast<std::string_view>(name), values);
  if (names_a_file(step, values)) return nullptr;
  std::shared_ptr<const PlannedCall> plan;
  without_gil([&] { plan = std::make_shared<const PlannedCall>(step, image); });
  return plan->held_bytes() <= kMostPlannedBytes ? plan : nullptr;
}

}  // namespace

nb::object repeat_call(nb::handle name, const nb::tuple& values, const ImageView& image,
                       nb::handle out) {
  // Whenever the GIL has been let go, another call may have taken this one's place.
  const auto change = [&](const auto& body) {
    if (NotedCall* call = find_call(name, values, image)) body(*call);
  };
  NotedCall* const call = is_worth_a_plan(image) ? find_call(name, values, image) : nullptr;
  if (call == nullptr) return {};
  const bool is_quick = call->is_quick;
  std::shared_ptr<const PlannedCall> plan = call->plan;
  if (std::exchange(call->is_due, false)) {
    plan = plan_of(name, values, image);
    change([&](NotedCall& noted) { noted.plan = plan; });
  }
  if (!plan) return {};

  const auto fill = [&](const MutableImageView& target) {
    if (is_quick) {
      plan->run(image, target);
      return;
    }
    const int64_t start = detail::steady_nanoseconds();
    without_gil([&] { plan->run(image, target); });
    if (detail::steady_nanoseconds() - start > kQuickNanoseconds) return;
    change([](NotedCall& noted) { noted.is_quick = true; });
  };
  if (out.is_none()) {
    Image result(plan->result());
    fill(result.mutable_view());
    const nb::object array = to_array(result);
    return plan->result().layout == Layout::kScalar ? nb::float_(array) : array;
  }
  const Borrowed target = Borrowed::out_of(out, {&plan->step(), 1});
  if (!plan->fills(target.mutable_view(), image)) return {};
  fill(target.mutable_view());
  return nb::borrow(out);
}

void note_call(nb::handle name, const nb::tuple& values, const ImageView& image) {
  static size_t next = 0;
  if (!is_worth_a_plan(image) || !is_constant(values) ||
      find_call(name, values, image) != nullptr) {
    return;
  }
  noted_calls()[next++ % noted_calls().size()] = {nb::borrow(name), values, image.shape,
                                                  image.alpha};
}

}  // namespace pixlane::python
