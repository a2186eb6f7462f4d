#include "module.hpp"

#include <exception>

namespace samebits::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& fault) {
    PyErr_SetObject(static_cast<PyObject*>(type), text_of(fault.what()).ptr());
  }
}

}  // namespace
}  // namespace samebits::python

NB_MODULE(_core, m) {
  using namespace samebits::python;
  // Python does not promise to destroy its globals, so objects that are alive at exit are no leak.
  nb::set_leak_warnings(false);
  m.def("raise_errors_as", [](const nb::type_object& error) {
    nb::register_exception_translator(raise_in_python, error.inc_ref().ptr());
  });
  m.attr("version") = text_of(samebits::version);
  bind_arrays(m);
  bind_enums(m);
  nb::module_ operators = m.def_submodule("operators");
  bind_plain_operators(operators);
  bind_operators(operators);
  bind_backends(m);
  bind_guards(m);
  bind_gradients(m);
  bind_formulas(m);
  bind_mpi(m);
  bind_onnx(m);
  bind_llm(m, operators);
  bind_server(m);
  bind_check(m);
}
