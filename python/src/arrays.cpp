// Dtypes, tensors and expressions, and the memory that they share with other libraries.

#include <nanobind/ndarray.h>

#include <memory>
#include <span>
#include <string>

#include "constants.hpp"
#include "gil.hpp"
#include "module.hpp"

namespace samebits::python {
namespace {

using foreign_array = nb::ndarray<nb::ro>;
using dlpack_type = nb::dlpack::dtype;

dlpack_type dlpack_type_of(detail::dtype stored) {
  using enum nb::dlpack::dtype_code;
  const any_dtype type(stored);
  const auto code = stored == detail::dtype::bf16 ? Bfloat
                    : type.is_floating()          ? Float
                    : type.is_bool()              ? Bool
                    : type.is_unsigned()          ? UInt
                                                  : Int;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * type.size()), 1};
}

any_dtype dtype_of_foreign(const foreign_array& x) {
  for (std::size_t i = 0; i < detail::dtype_table.size(); ++i) {
    const auto stored = static_cast<detail::dtype>(i);
    if (dlpack_type_of(stored) == x.dtype()) return any_dtype(stored);
  }
  detail::fail("from_dlpack", "type code {} with {} bits and {} lanes is none of our dtypes",
               x.dtype().code, x.dtype().bits, x.dtype().lanes);
}

/// A tensor in x's memory, which it keeps alive.
any_tensor borrow(const foreign_array& x, any_dtype type, bool is_read_only) {
  constexpr std::string_view who = "from_dlpack";
  if (x.device_type() != nb::device::cpu::value && x.device_type() != nb::device::cuda_host::value)
    detail::fail(who, "device type {} is not the host; move it to the CPU first", x.device_type());
  const auto layout = detail::layout::checked(who, std::span(x.shape_ptr(), x.ndim()),
                                              std::span(x.stride_ptr(), x.ndim()), 0);
  if (layout.shape.count() > 0 && reinterpret_cast<std::uintptr_t>(x.data()) % type.size() != 0)
    detail::fail(who, "the first element is not aligned to its size of {} bytes", type.size());
  return {
      {detail::borrow_host(x.data(), std::make_shared<foreign_array>(x)), layout, type.untyped()},
      type,
      is_read_only};
}

any_tensor from_dlpack(nb::handle x) {
  nb::ndarray<> writable;
  foreign_array any;
  const bool is_writable = nb::try_cast(x, writable, false);
  if (!is_writable && !nb::try_cast(x, any, false))
    detail::fail("from_dlpack", "the object did not lend its memory");
  if (is_writable) any = foreign_array(writable);
  return borrow(any, dtype_of_foreign(any), !is_writable);
}

/// The memory of the host tensor `owner`, for the library that `Framework` names.
template <class Framework>
nb::object lend(nb::handle_t<any_tensor> owner, any_dtype as) {
  const auto& x = nb::cast<const any_tensor&>(owner);
  detail::require_on_host("view", "the tensor", x.untyped());
  const std::vector<std::size_t> extents(x.shape().begin(), x.shape().end());
  const auto lend_as = [&]<class Array>(Array /*kind*/) -> nb::object {
    return Array(x.size() > 0 ? x.untyped().data() : nullptr, x.rank(), extents.data(), owner,
                 x.strides().begin(), dlpack_type_of(as.untyped()), nb::device::cpu::value)
        .cast(nb::rv_policy::reference);
  };
  return x.is_read_only() ? lend_as(nb::ndarray<Framework, nb::ro>())
                          : lend_as(nb::ndarray<Framework>());
}

template <class X>
nb::class_<X> bind_operand(nb::module_& m, const char* name) {
  return nb::class_<X>(m, name)
      .def_prop_ro("dtype", [](const X& x) { return x.dtype().name(); })
      .def_prop_ro("shape", [](const X& x) { return tuple_of(x.shape()); });
}

}  // namespace

void bind_arrays(nb::module_& m) {
  nb::class_<any_dtype>(m, "Dtype").def(nb::new_([](const std::string& name) {
    return any_dtype::named(name);
  }));

  bind_operand<any_tensor>(m, "Tensor")
      .def_prop_ro("strides", [](const any_tensor& x) { return tuple_of(x.strides()); })
      .def_prop_ro("on_device", &any_tensor::on_device)
      .def_prop_ro("is_read_only", &any_tensor::is_read_only)
      .def("to_numpy", lend<nb::numpy>)
      .def("to_dlpack", lend<nb::array_api>)
      .def("digest", [](const any_tensor& x) { return without_gil([&] { return digest(x); }); });
  bind_operand<any_expr>(m, "Expr").def(nb::init_implicit<any_tensor>());

  nb::class_<detail::any_argument>(m, "Argument")
      .def(nb::init_implicit<any_expr>())
      .def(nb::init_implicit<any_tensor>())
      .def(nb::init_implicit<bool>())
      .def(nb::init_implicit<std::int64_t>())
      .def(nb::init_implicit<std::uint64_t>())
      .def(nb::init_implicit<double>());

  m.def("from_numpy", borrow);
  m.def("from_dlpack", from_dlpack);
  m.def("constant_copy",
        [](const any_tensor& x) { return without_gil([&] { return constant_copy(x); }); });
}

}  // namespace samebits::python
