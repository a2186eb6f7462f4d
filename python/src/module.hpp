#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "samebits/dynamic.hpp"

// The module `samebits._core` is the library with run-time dtypes. The package beside it adds
// Python's and NumPy's habits.

namespace samebits::python {

namespace nb = nanobind;

/// What becomes a `dims` or a `shape`, and so throws if it is none.
using numbers = std::vector<std::int64_t>;

// The parameters of operators.
using value = const any_expr&;
using argument = const detail::any_argument&;  ///< A value or a scalar.
using list = const numbers&;
using i64 = std::int64_t;

inline nb::typed<nb::tuple, int, nb::ellipsis> tuple_of(const dims& values) {
  return nb::tuple(nb::cast(numbers(values.begin(), values.end())));
}

/// Text from a model or a driver need not be UTF-8. What is not becomes an escape.
inline nb::str text_of(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

template <class T>
std::span<const T> elements_of(const any_tensor& dense) {
  return {reinterpret_cast<const T*>(dense.untyped().data()),
          static_cast<std::size_t>(dense.size())};
}

/// The expressions as `on` can compute them now.
std::vector<any_expr> ready_for(const backend& on, const std::vector<any_expr>& xs);

void bind_arrays(nb::module_& m);
void bind_enums(nb::module_& m);
void bind_plain_operators(nb::module_& m);
void bind_operators(nb::module_& m);
void bind_backends(nb::module_& m);
void bind_guards(nb::module_& m);
void bind_gradients(nb::module_& m);
void bind_formulas(nb::module_& m);
void bind_mpi(nb::module_& m);
void bind_onnx(nb::module_& m);
void bind_llm(nb::module_& m, nb::module_& operators);
void bind_server(nb::module_& m);
void bind_check(nb::module_& m);

}  // namespace samebits::python
