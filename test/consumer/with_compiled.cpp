#include <samebits/dynamic.hpp>
#include <samebits/samebits.hpp>

#include "model.hpp"

namespace sb = samebits;

int main() {
  const sb::opencl gpu;
  const sb::any_expr total = sb::sum(sb::arange(5, sb::any_dtype::named("float")) * 2);
  return model_is_right(gpu) && model_is_right(sb::cpu()) && gpu.item(total.as<float>()) == 20 ? 0
                                                                                               : 1;
}
