#pragma once

#include <concepts>
#include <utility>

namespace samebits::detail {

template <class Signature>
class function_ref;

/// A borrowed callable, as in C++26. What takes one is compiled once, and allocates nothing.
template <class Result, class... Args>
class function_ref<Result(Args...)> {
 public:
  template <std::invocable<Args...> F>
  requires(!std::same_as<F, function_ref>) function_ref(const F& f)
      : object_(&f), call_([](const void* object, Args... args) -> Result {
          return (*static_cast<const F*>(object))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(object_, std::forward<Args>(args)...); }

 private:
  const void* object_;
  Result (*call_)(const void*, Args...);
};

}  // namespace samebits::detail
