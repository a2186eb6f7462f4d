// A libFuzzer target. Any bytes must give a model or an sb::error. With SAMEBITS_FUZZ_RUNS set, a
// model is also run, which may rightly take any time and any memory.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "samebits/onnx/session_impl.hpp"

namespace samebits {
namespace {

/// Of zeros and ones, with an extent of 2 wherever that is open.
onnx::named_tensors small_inputs(const cpu& on, const onnx::model_info& model) {
  constexpr std::int64_t most_elements = 1 << 16;
  onnx::named_tensors inputs;
  for (const onnx::value_info& input : model.inputs) {
    dims extents;
    for (const onnx::dimension& axis : input.shape.value_or(std::vector<onnx::dimension>()))
      extents.push_back(axis.extent.value_or(2));
    const std::int64_t count = shape(extents).count();
    if (input.has_default || count > most_elements) continue;
    inputs[input.name] =
        on.eval(reshape(cast(arange<std::int64_t>(count) % 2, input.dtype.value()), extents));
  }
  return inputs;
}

void try_model(std::string_view bytes) {
  static const bool runs = std::getenv("SAMEBITS_FUZZ_RUNS") != nullptr;
  if (runs) {
    static const cpu on;
    const auto net = onnx::session::from_bytes(on, bytes);
    net.run(small_inputs(on, net.info()));
  } else {
    detail::importer::model_files files(bytes, std::nullopt);
    for (const auto& weight : detail::importer::read_and_link(files).weights)
      detail::importer::owned_copy(weight.data);
  }
}

}  // namespace
}  // namespace samebits

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    samebits::try_model({reinterpret_cast<const char*>(data), size});
  } catch (const samebits::error&) {
    return 0;
  }
  return 0;
}
