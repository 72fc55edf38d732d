// A borrowed callable, which unlike std::function never allocates.
#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace pixlane::detail {

template <class Signature>
class FunctionRef;

template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  /// `callable` must outlive the reference.
  template <class Callable>
    requires(!std::same_as<Callable, FunctionRef> && std::invocable<const Callable&, Args...>)
  FunctionRef(const Callable& callable)
      : callable_(std::addressof(callable)), call_([](const void* self, Args... args) -> Result {
          return (*static_cast<const Callable*>(self))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace pixlane::detail
