#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "samebits/dynamic.hpp"

// The module `samebits._core` is the run-time layer, with positional arguments and no conveniences.
// Python's habits, the names of the arguments and the documentation are in the package beside it.

namespace samebits::python {

namespace nb = nanobind;

/// What becomes a `dims` or a `shape`, and so throws if it is none.
using numbers = std::vector<std::int64_t>;

inline nb::tuple tuple_of(const dims& values) {
  return nb::tuple(nb::cast(numbers(values.begin(), values.end())));
}

/// Text from a model or a driver need not be UTF-8. What is not becomes an escape.
inline nb::str text_of(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void bind_arrays(nb::module_& m);
void bind_operators(nb::module_& m);
void bind_backends(nb::module_& m);
void bind_guards(nb::module_& m);
void bind_onnx(nb::module_& m);

}  // namespace samebits::python
