#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/shared_ptr.h>
#include <unistd.h>

#include <memory>

#include "samebits/support/interruption.hpp"

// Whatever computes, waits or takes one of the library's locks does so without the GIL.

namespace samebits::python {

/// Lets go of the GIL for as long as it lives.
class released_gil {
 public:
  released_gil() = default;
  released_gil(const released_gil&) = delete;
  released_gil& operator=(const released_gil&) = delete;
  ~released_gil() { take_back(); }

  /// Runs Python's signal handlers, and throws what they raise.
  void handle_signals() {
    take_back();
    const struct release_again {
      ~release_again() { PyEval_SaveThread(); }
    } at_the_end;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }

 private:
  /// As it exits, a Python before 3.14 ends each daemon thread that asks for the GIL by unwinding
  /// it, which would abort the process from within a destructor. Such a thread sleeps here instead.
  [[gnu::noinline]] void take_back() {
    struct sleeper {
      bool is_unwinding = true;
      ~sleeper() {
        while (is_unwinding) pause();
      }
    } guard;
    PyEval_RestoreThread(thread_);
    guard.is_unwinding = false;
  }

  PyThreadState* thread_ = PyEval_SaveThread();
};

/// f(), during which other Python threads run, and Ctrl-C raises KeyboardInterrupt.
template <class F>
auto without_gil(F f) {
  released_gil gil;
  const auto check = [&] { gil.handle_signals(); };
  const detail::interruption by_signals(check);
  return f();
}

/// For Python to own what `make` returns. It holds a backend, whose last copy waits for its work.
template <class Make>
auto make_for_python(Make make) {
  using T = decltype(make());
  return std::shared_ptr<T>(without_gil([&] { return new T(make()); }), [](T* object) {
    const released_gil gil;
    delete object;
  });
}

}  // namespace samebits::python
