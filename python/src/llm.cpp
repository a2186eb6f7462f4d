// Quantized weights, and language models.

#include "samebits/llm.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/tuple.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <tuple>

#include "gil.hpp"
#include "module.hpp"

namespace samebits::python {
namespace {

using tokens = std::vector<llm::token>;

void bind_weights(nb::module_& m, nb::module_& operators) {
  using enum gguf_type;
  nb::enum_<gguf_type>(m, "gguf_type")
      .value("Q4_0", q4_0)
      .value("Q4_1", q4_1)
      .value("Q5_0", q5_0)
      .value("Q5_1", q5_1)
      .value("Q8_0", q8_0)
      .value("Q4_K", q4_k)
      .value("Q5_K", q5_k)
      .value("Q6_K", q6_k);
  using weights = const quantized_weights&;
  nb::class_<quantized_weights>(m, "QuantizedWeights")
      .def_prop_ro("shape", [](weights w) { return tuple_of(w.shape()); })
      .def_prop_ro("nbytes", &quantized_weights::bytes);
  m.def("weights_from_gguf",
        [](const backend& on, gguf_type type, const any_tensor& bytes, list extents) {
          return make_for_python([&] {
            return quantized_weights::from_gguf(on, type, elements_of<std::byte>(bytes), extents);
          });
        });
  m.def("weights_from_onnx",
        [](const backend& on, i64 bits, i64 block_size, list extents, const any_tensor& levels,
           const any_tensor& scales, const std::optional<any_tensor>& zero_points) {
          return make_for_python([&] {
            return quantized_weights::from_onnx(on, {bits, block_size}, extents, levels, scales,
                                                zero_points);
          });
        });
  operators.def("quantized_matmul", [](value x, weights w) { return quantized_matmul(x, w); });
  operators.def("dequantized_weights",
                [](const std::optional<any_expr>& indices, weights w) -> any_expr {
                  return indices ? dequantize(w, *indices) : dequantize(w);
                });
}

nb::dict to_python(const llm::model_info& model) {
  nb::dict all;
  all["family"] = text_of(model.family);
  all["layers"] = model.layers;
  all["width"] = model.width;
  all["vocabulary"] = model.vocabulary;
  all["context"] = model.context;
  all["weight_bytes"] = model.weight_bytes;
  all["cache_bytes_per_token"] = model.cache_bytes_per_token;
  all["cache_tokens"] = model.cache_tokens;
  all["end_tokens"] = model.end_tokens;
  all["files"] = model.files;
  return all;
}

any_tensor extend(const llm::model& model,
                  const std::vector<std::tuple<llm::sequence*, tokens>>& given,
                  bool wants_all_logits) {
  std::vector<llm::extension> batch;
  batch.reserve(given.size());
  for (const auto& [own, added] : given) batch.push_back({*own, added, wants_all_logits});
  return without_gil([&] { return model.extend(batch); });
}

void bind_models(nb::module_& m) {
  nb::class_<llm::sequence>(m, "TokenSequence")
      .def(nb::init())
      .def(nb::init<const llm::sequence&>())
      .def_prop_ro("tokens", &llm::sequence::tokens)
      .def_prop_ro("size", &llm::sequence::size)
      .def("truncate", &llm::sequence::truncate);
  nb::class_<llm::sampling>(m, "Sampling").def(nb::init<float, i64, float, std::uint64_t>());
  nb::class_<llm::request>(m, "Request")
      .def(nb::init<tokens, std::optional<i64>, llm::sampling, bool>())
      .def(nb::init<tokens, std::optional<i64>, llm::sampling, bool,
                    std::function<bool(llm::token)>>());
  nb::class_<llm::model>(m, "LanguageModel")
      .def("info", [](const llm::model& model) { return to_python(model.info()); })
      .def("metadata", [](const llm::model& model) { return text_of(model.info().metadata); })
      .def("logits",
           [](const llm::model& model, const tokens& given) -> any_tensor {
             return without_gil([&] { return model.logits(given); });
           })
      .def("extend", extend)
      .def("generate", [](const llm::model& model, const std::vector<llm::request>& asked) {
        return without_gil([&] { return model.generate_all(asked); });
      });
  m.def("load_language_model",
        [](const backend& on, const std::filesystem::path& path, precision in, any_dtype cache,
           i64 context, i64 chunk, i64 memory, const std::function<void(i64, i64)>& on_progress) {
          const llm::options how{in, cache, context, chunk, memory, on_progress};
          return make_for_python([&] { return llm::model(on, path, how); });
        });
  m.def("sample", [](const any_tensor& logits, const llm::sampling& how, i64 position) {
    return without_gil([&] { return llm::sample(elements_of<float>(logits), how, position); });
  });
}

}  // namespace

void bind_llm(nb::module_& m, nb::module_& operators) {
  bind_weights(m, operators);
  bind_models(m);
}

}  // namespace samebits::python
