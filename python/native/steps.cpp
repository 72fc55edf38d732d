#include "steps.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <utility>

#include "arrays.h"
#include "core/fail.h"
#include "core/text.h"
#include "interpreter.h"
#include "ops/halftone_fields.h"
#include "ops/nesting.h"
#include "pipeline/dispatcher.h"
#include "pixlane/operators.h"

namespace pixlane::python {

using namespace detail;

namespace {

/// As long as any parameter's list, and short enough that an image given by mistake fails at once.
constexpr Py_ssize_t kLongestList = 4096;

Value text_of(nb::handle object) {
  const nb::object encoded = nb::str(object).attr("encode")("utf-8", "replace");
  return {std::string(nb::borrow<nb::bytes>(encoded).c_str())};
}

/// Whatever has no counterpart becomes its own description, for the parameter to refuse.
Value to_value(nb::handle object, int depth = 0) {
  PyObject* const raw = object.ptr();
  if (object.is_none()) return {};
  if (PyBool_Check(raw)) return {raw == Py_True};
  if (PyFloat_Check(raw)) return {PyFloat_AsDouble(raw)};
  if (int64_t integer = 0; PyLong_Check(raw)) {
    return nb::try_cast(object, integer) ? Value{integer} : text_of(object);
  }
  if (std::string_view text; PyUnicode_Check(raw)) {
    return nb::try_cast(object, text) ? Value{std::string(text)} : text_of(object);
  }
  const bool is_plain = PyTuple_CheckExact(raw) || PyList_CheckExact(raw) || is_numpy_array(object);
  if (!is_plain && nb::hasattr(object, "__fspath__") && !PyType_Check(raw)) {
    return {(std::filesystem::path(".") / nb::cast<std::filesystem::path>(object)).string()};
  }
  if (depth >= kMaxValueDepth) return {"..."};
  if (PyTuple_Check(raw) || PyList_Check(raw)) {
    if (const Py_ssize_t length = PySequence_Size(raw); length > kLongestList) {
      fail<LimitError>("a parameter has a list of {} entries; the limit is {}", length,
                       kLongestList);
    }
    Value::List list;
    for (const nb::handle item : object) list.push_back(to_value(item, depth + 1));
    return {std::move(list)};
  }
  if (is_plain) return to_value(object.attr("tolist")(), depth + 1);
  // numpy.float16, a NumPy dtype and torchvision's InterpolationMode stand for their names.
  const nb::object name = nb::getattr(object, PyType_Check(raw) ? "__name__" : "name", nb::none());
  if (nb::isinstance<nb::str>(name)) return text_of(name.attr("lower")());
  // NumPy's and PyTorch's numbers and arrays.
  if (nb::hasattr(object, "tolist")) return to_value(object.attr("tolist")(), depth + 1);
  return {fmt::format("<{}>", class_name(object))};
}

nb::object from_value(const Value& value) {
  return std::visit(
      []<class T>(const T& content) -> nb::object {
        if constexpr (std::is_same_v<T, Value::List>) {
          nb::list items;
          for (const Value& item : content) items.append(from_value(item));
          return nb::tuple(items);
        } else if constexpr (std::is_same_v<T, std::monostate> ||
                             std::is_same_v<T, Value::Object>) {
          return nb::none();
        } else {
          return nb::cast(content);
        }
      },
      value.content);
}

/// A Python function, as a `Lambda` calls it.
class PythonFunction {
 public:
  explicit PythonFunction(nb::handle function)
      : function_(function.inc_ref().ptr(), [](PyObject* held) {
          if (nb::is_alive()) with_gil([&] { Py_DECREF(held); });
        }) {}

  [[nodiscard]] nb::object get() const { return nb::borrow(function_.get()); }

  Image operator()(const Image& image) const {
    Image result;
    with_gil([&] {
      try {
        const Borrowed returned = Borrowed::image(get()(to_array(image)));
        check_image(returned.view());
        result = copy_to(nullptr, returned.view());
      } catch (const Error&) {
        rethrow_about("the function's result");
      }
    });
    return result;
  }

 private:
  std::shared_ptr<PyObject> function_;
};

bool is_list(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr());
}

/// A list among the steps stands for those steps in order.
std::vector<Step> to_steps(nb::handle objects, int depth, int64_t& count) {
  if (!is_list(objects) || depth > kMaxNesting) {
    fail("{} is not a list of steps", nb::repr(objects).c_str());
  }
  const nb::object step_type = package_attribute("pixlane._step", "Step");
  std::vector<Step> steps;
  for (const nb::handle item : objects) {
    if (++count > kMostHeldSteps) fail<LimitError>("it holds more than {} steps", kMostHeldSteps);
    if (is_list(item)) {
      steps.emplace_back(RandomApply{to_steps(item, depth + 1, count), 1});
    } else if (nb::isinstance(item, step_type)) {
      steps.push_back(
          to_step(nb::str(item.attr("_name")).c_str(), nb::tuple(item.attr("_values")())));
    } else {
      fail("step {} is {}; it must be a step, such as pixlane.Resize(256)", steps.size() + 1,
           nb::repr(item).c_str());
    }
  }
  return steps;
}

nb::tuple from_steps(const std::vector<Step>& steps) {
  nb::list objects;
  for (const Step& step : steps) {
    objects.append(
        package_attribute("pixlane._step", "make_step")(operator_of(step).name, values_of(step)));
  }
  return nb::tuple(objects);
}

using StepLists = std::vector<std::vector<Step>>;

/// Steps and functions do not go through a `Value`, which could not hold a function.
void set_held(const Parameter& parameter, nb::handle object, Step& step) try {
  int64_t count = 0;
  if (parameter.kind == Kind::kFunction) {
    if (PyCallable_Check(object.ptr()) == 0) fail("{} is not a function", nb::repr(object).c_str());
    parameter.in<decltype(Lambda::function)>(step) =
        std::make_shared<const Lambda::Function>(PythonFunction(object));
  } else if (parameter.kind == Kind::kSteps) {
    parameter.in<std::vector<Step>>(step) = to_steps(object, 0, count);
  } else {
    if (!is_list(object)) fail("{} is not a list of lists of steps", nb::repr(object).c_str());
    for (const nb::handle list : object) {
      parameter.in<StepLists>(step).push_back(to_steps(list, 0, count));
    }
  }
} catch (const Error&) {
  rethrow_about(operator_of(step).name);
}

nb::object value_in(const Step& step, const Parameter& parameter) {
  if (parameter.kind == Kind::kSteps) return from_steps(held_steps(step).front());
  if (parameter.kind == Kind::kFunction) {
    return step.get_if<Lambda>()->function->target<PythonFunction>()->get();
  }
  if (parameter.kind != Kind::kStepLists) return from_value(parameter.get(step));
  nb::list lists;
  for (const std::vector<Step>& steps : held_steps(step)) lists.append(from_steps(steps));
  return nb::tuple(lists);
}

/// Nothing for None.
template <class T>
std::optional<T> option_of(std::string_view name, nb::handle object) {
  if (object.is_none()) return std::nullopt;
  const Value value = to_value(object);
  if (auto typed = FieldType<T>::read(value)) return typed;
  if constexpr (std::is_enum_v<T>) {
    fail("{} is {}; it must be {}", name, show(value), list_of(kWords<T>));
  } else {
    fail("{} is {}; it must be {}", name, show(value), FieldType<T>::kAllowed);
  }
}

}  // namespace

WriteOptions to_write_options(const nb::dict& given) {
  const auto option = [&]<class T>(const char* name, std::optional<T>& target) {
    if (given.contains(name)) target = option_of<T>(name, given[name]);
  };
  const auto or_default = [&]<class T>(const char* name, T& target) {
    if (given.contains(name)) target = option_of<T>(name, given[name]).value_or(target);
  };
  const auto small = [&](const char* name, std::optional<int>& target) {
    std::optional<int64_t> number;
    option(name, number);
    if (number && !std::in_range<int>(*number)) {
      fail("{} is {}, which is out of range", name, *number);
    }
    if (number) target = static_cast<int>(*number);
  };
  WriteOptions options;
  small("quality", options.quality);
  option("dpi", options.dpi);
  option("levels", options.levels);
  or_default("palette", options.palette);
  option("polarity", options.polarity);
  option("bit_order", options.bit_order);
  option("compression", options.compression);
  option("tile", options.tile);
  small("level", options.level);
  option("subsampling", options.subsampling);
  or_default("progressive", options.progressive);
  or_default("colour", options.colour);
  return options;
}

KeptMetadata to_kept_metadata(nb::handle word) {
  return option_of<KeptMetadata>("metadata", word).value_or(KeptMetadata::kNone);
}

Step to_step(std::string_view name, const nb::tuple& values) {
  const Operator& op = find_operator(name);
  if (values.size() != op.parameters.size()) {
    fail("{} takes {} values, not {}", name, op.parameters.size(), values.size());
  }
  Step step = op.defaults;
  for (size_t i = 0; i < values.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    parameter.kind >= Kind::kSteps ? set_held(parameter, values[i], step)
                                   : parameter.set(step, to_value(values[i]));
  }
  return step;
}

nb::tuple values_of(const Step& step) {
  nb::list values;
  for (const Parameter& parameter : operator_of(step).parameters) {
    values.append(value_in(step, parameter));
  }
  return nb::tuple(values);
}

nb::list describe_operators() {
  constexpr std::array kRoles{"function", "random", "source", "measure", "step"};
  constexpr std::array kUses{"required", "optional", "keyword", "step_only", "keyword"};
  constexpr std::array kKinds{"bool",
                              "integer",
                              "number",
                              "choice",
                              "size",
                              "optional_size",
                              "range",
                              "per_channel",
                              "fill_or_noise",
                              "numbers",
                              "weights",
                              "scales",
                              "optional_number",
                              "text",
                              "colours",
                              "tone",
                              "optional_integer",
                              "optional_bool",
                              "choice_or_number",
                              "list",
                              "steps",
                              "step_lists",
                              "function"};
  nb::list all;
  for (const Operator& op : operators()) {
    nb::list parameters;
    for (const Parameter& parameter : op.parameters) {
      parameters.append(nb::make_tuple(parameter.name, parameter.doc,
                                       kUses[static_cast<size_t>(parameter.use)],
                                       kKinds[static_cast<size_t>(parameter.kind)],
                                       parameter.choices, from_value(parameter.get(op.defaults))));
    }
    all.append(nb::make_tuple(op.name, op.summary, kRoles[static_cast<size_t>(op.role)], parameters,
                              op.serves_alone()));
  }
  return all;
}

}  // namespace pixlane::python
