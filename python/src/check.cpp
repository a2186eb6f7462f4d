// `samebits check`.

#include <string>
#include <vector>

#include "check/command.hpp"
#include "module.hpp"

namespace samebits::python {

void bind_check(nb::module_& m) {
  m.def("check", [](const std::vector<std::string>& arguments) {
    return check::command("samebits check", arguments);
  });
}

}  // namespace samebits::python
