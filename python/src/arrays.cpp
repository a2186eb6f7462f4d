// Dtypes, tensors and expressions, and the memory that they share with other libraries.

#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "constants.hpp"
#include "gil.hpp"
#include "module.hpp"
#include "readings.hpp"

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

/// A tensor in x's memory, which it keeps alive. That `can_change` if anyone else may write it.
any_tensor borrow(const foreign_array& x, any_dtype type, bool is_read_only, bool can_change) {
  constexpr std::string_view who = "from_dlpack";
  if (x.device_type() != nb::device::cpu::value && x.device_type() != nb::device::cuda_host::value)
    detail::fail(who, "device type {} is not the host; move it to the CPU first", x.device_type());
  const auto layout = detail::layout::checked(who, std::span(x.shape_ptr(), x.ndim()),
                                              std::span(x.stride_ptr(), x.ndim()), 0);
  if (layout.shape.count() > 0 && reinterpret_cast<std::uintptr_t>(x.data()) % type.size() != 0)
    detail::fail(who, "the first element is not aligned to its size of {} bytes", type.size());
  const auto memory = detail::borrow_host(x.data(), std::make_shared<foreign_array>(x));
  memory->exposed = can_change;
  return {{memory, layout, type.untyped()}, type, is_read_only};
}

any_tensor from_dlpack(nb::handle x) {
  nb::ndarray<> writable;
  foreign_array any;
  const bool is_writable = nb::try_cast(x, writable, false);
  if (!is_writable && !nb::try_cast(x, any, false))
    detail::fail("from_dlpack", "the object did not lend its memory");
  if (is_writable) any = foreign_array(writable);
  return borrow(any, dtype_of_foreign(any), !is_writable, true);
}

/// The memory of a host tensor, for the library that `Framework` names. Unless it `may_write`, the
/// caller promises that nothing does while expressions read it.
template <class Framework>
nb::object lend(const any_tensor& x, any_dtype as, bool may_write) {
  detail::require_on_host("view", "the tensor", x.untyped());
  using loan = std::shared_ptr<void>;
  const nb::capsule owner(
      new loan(may_write && !x.is_read_only() ? readings::lend(x) : x.untyped().memory),
      [](void* held) noexcept { delete static_cast<loan*>(held); });
  const std::vector<std::size_t> extents(x.shape().begin(), x.shape().end());
  const auto lend_as = [&]<class Array>(Array /*kind*/) -> nb::object {
    return Array(x.size() > 0 ? x.untyped().data() : nullptr, x.rank(), extents.data(), owner,
                 x.strides().begin(), dlpack_type_of(as.untyped()), nb::device::cpu::value)
        .cast(nb::rv_policy::reference);
  };
  return x.is_read_only() ? lend_as(nb::ndarray<Framework, nb::ro>())
                          : lend_as(nb::ndarray<Framework>());
}

/// Sets flags in a capsule of DLPack 1. An older capsule has none.
void add_dlpack_flags(nb::handle capsule, bool is_read_only, bool is_copy) {
  struct header {
    std::uint32_t version[2];
    void* context;
    void (*deleter)(header*);
    std::uint64_t flags;
  };
  constexpr const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return;
  static_cast<header*>(PyCapsule_GetPointer(capsule.ptr(), name))->flags |=
      (is_read_only ? 1U : 0U) | (is_copy ? 2U : 0U);
}

/// The bytes that an expression of `x` would copy at once.
std::int64_t shared_bytes(const any_tensor& x) {
  if (x.size() == 0 || !readings::is_shared(x)) return 0;
  const auto [low, high] = x.untyped().layout.span();
  return (high - low) * size_of(x.untyped().type);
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
      .def_prop_ro("shared_bytes", shared_bytes)
      .def("reading", readings::of)
      .def("is_being_read", readings::reach)
      .def_prop_ro("storage",
                   [](const any_tensor& x) { return detail::address_of(x.untyped().memory.get()); })
      .def("is_same_view",
           [](const any_tensor& a, const any_tensor& b) {
             return a.untyped().memory == b.untyped().memory &&
                    a.untyped().layout == b.untyped().layout && a.dtype() == b.dtype();
           })
      .def("to_numpy", lend<nb::numpy>)
      .def("to_dlpack", lend<nb::array_api>)
      .def("digest", [](const any_tensor& x) { return without_gil([&] { return digest(x); }); });
  bind_operand<any_expr>(m, "Expr")
      .def(nb::init_implicit<any_tensor>())
      .def(nb::init<const any_expr&>())
      .def("resolved", [](const any_expr& x) { return readings::resolved({x})[0]; })
      .def("reads_tensors", reads_tensors)
      .def("is_arange", [](value x) { return x.untyped()->as<detail::index_node>() != nullptr; })
      .def("tracked", readings::tracked)
      .def("copies_read", [](const any_expr& x) { return readings::copies_in({x}); });

  nb::class_<detail::any_argument>(m, "Argument")
      .def(nb::init_implicit<any_expr>())
      .def(nb::init_implicit<any_tensor>())
      .def(nb::init_implicit<bool>())
      .def(nb::init_implicit<std::int64_t>())
      // The stub cannot have two overloads for `int`.
      .def(nb::init<std::uint64_t>(),
           nb::sig("def __init__(self, x: typing.SupportsIndex, /) -> None"))
      .def(nb::init_implicit<double>());
  nb::implicitly_convertible<std::uint64_t, detail::any_argument>();

  m.def("from_numpy", borrow);
  m.def("from_dlpack", from_dlpack);
  m.def("add_dlpack_flags", add_dlpack_flags);
  m.def("constant_copy",
        [](const any_tensor& x) { return without_gil([&] { return constant_copy(x); }); });
}

}  // namespace samebits::python
