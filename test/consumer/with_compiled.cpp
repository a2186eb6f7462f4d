#include <samebits/onnx.hpp>
#include <samebits/samebits.hpp>

#include "model.hpp"

namespace sb = samebits;

/// A model of one node, which doubles its input.
bool onnx_is_right(const sb::backend& on) {
  constexpr std::string_view file =
      "\x3a\x20\x0a\x0e\x0a\x01x\x0a\x01x\x12\x01y\x22\x03"
      "Add\x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01\x62\x03\x0a\x01y\x42\x02\x10\x12";
  const auto outputs = sb::onnx::session::from_bytes(on, file).run({{"x", on.upload({4.F})}});
  return on.item(outputs.at("y").as<float>()) == 8;
}

int main() {
  const sb::opencl gpu;
  const sb::any_expr total = sb::sum(sb::arange(5, sb::any_dtype::named("float")) * 2);
  const bool is_right = model_is_right(gpu) && model_is_right(sb::cpu()) && onnx_is_right(gpu);
  return is_right && gpu.item(total.as<float>()) == 20 ? 0 : 1;
}
