#pragma once

namespace samebits::python {

/// Opens OpenCL's loader, if it is installed. No function of OpenCL may be called unless it is.
bool has_opencl_loader();

}  // namespace samebits::python
