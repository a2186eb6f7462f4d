// Checks that Python objects are as they were when a function was traced. _guards.py decides which.

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "module.hpp"

namespace samebits::python {
namespace {

/// How a step gets its value from that of an earlier step, its source.
enum class fetch : std::uint8_t {
  root,      ///< The caller's argument number `source`.
  constant,  ///< `key` itself.
  item,      ///< source[key], or null if a mapping lacks it.
  call,      ///< key(source), or null if that raises.
};

/// What that value must be.
enum class test : std::uint8_t {
  absent,
  same,        ///< `expected` itself.
  equal,       ///< Equal to it.
  of_type,     ///< Of that very type.
  as_earlier,  ///< The value of the step whose number is `expected`.
};

/// Python owns the objects, so that its collector sees the cycles that pass through them.
using step = std::tuple<fetch, std::size_t, nb::handle, test, nb::handle>;

class guard {
 public:
  explicit guard(std::vector<step> steps) : steps_(std::move(steps)) {}

  /// The number of the first step that fails, or -1.
  std::ptrdiff_t first_change(const nb::tuple& roots) const {
    std::vector<nb::object> values;
    values.reserve(steps_.size());
    for (const auto& [how, source, key, wanted, expected] : steps_) {
      nb::object value =
          how == fetch::root       ? nb::object(roots[source])
          : how == fetch::constant ? nb::borrow(key)
          : how == fetch::item
              ? item(values[source], key)
              : checked(PyObject_CallFunctionObjArgs(key.ptr(), values[source].ptr(), nullptr));
      if (!passes(value, wanted, expected, values)) return std::ssize(values);
      values.push_back(std::move(value));
    }
    return -1;
  }

 private:
  /// A lookup that fails gives null. An interrupt is no such failure.
  static nb::object checked(PyObject* result) {
    if (result == nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
    if (result == nullptr) PyErr_Clear();
    return nb::steal(result);
  }

  static nb::object item(nb::handle source, nb::handle key) {
    // A defaultdict must not gain the key.
    if (PyDict_Check(source.ptr())) return nb::borrow(PyDict_GetItem(source.ptr(), key.ptr()));
    return checked(PyObject_GetItem(source.ptr(), key.ptr()));
  }

  static bool passes(nb::handle value, test wanted, nb::handle expected,
                     const std::vector<nb::object>& earlier) {
    if (!value.is_valid()) return wanted == test::absent;
    switch (wanted) {
      case test::absent: return false;
      case test::same: return value.is(expected);
      case test::equal: return value.is(expected) || value.equal(expected);
      case test::of_type: return value.type().is(expected);
      case test::as_earlier: return value.is(earlier[nb::cast<std::size_t>(expected)]);
    }
    return false;
  }

  std::vector<step> steps_;
};

}  // namespace

void bind_guards(nb::module_& m) {
  nb::enum_<fetch>(m, "Fetch")
      .value("root", fetch::root)
      .value("constant", fetch::constant)
      .value("item", fetch::item)
      .value("call", fetch::call);
  nb::enum_<test>(m, "Test")
      .value("absent", test::absent)
      .value("same", test::same)
      .value("equal", test::equal)
      .value("of_type", test::of_type)
      .value("as_earlier", test::as_earlier);
  nb::class_<guard>(m, "Guard")
      .def(nb::new_([](const nb::list& given) {
        std::vector<step> steps;
        for (const nb::handle x : given) {
          steps.emplace_back(nb::cast<fetch>(x[0]), nb::cast<std::size_t>(x[1]), x[2],
                             nb::cast<test>(x[3]), x[4]);
        }
        return guard(std::move(steps));
      }))
      .def("first_change", &guard::first_change);
}

}  // namespace samebits::python
