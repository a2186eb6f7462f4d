// A libFuzzer target. Any bytes must give logits or an sb::error. They are a GGUF file, or else a
// config.json, a zero and a safetensors file. It writes one of each to the folder `corpus`.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "llm/seeded_model.hpp"
#include "samebits/llm/model_impl.hpp"
#include "samebits/ops/quantized/product_impl.hpp"
#include "samebits/ops/quantized/weights_impl.hpp"

namespace samebits {
namespace {

void write(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string folder_of_zeros() {
  std::string header;
  std::uint64_t bytes = 0;
  const auto add = [&](const std::string& name, bool is_matrix) {
    const std::uint64_t stop = bytes + (is_matrix ? 8 : 4);
    header += format(R"({}"model.{}.weight":{"dtype":"F16","shape":[{}],"data_offsets":[{},{}]})",
                     header.empty() ? "{" : ",", name, is_matrix ? "2,2" : "2", bytes, stop);
    bytes = stop;
  };
  add("embed_tokens", true);
  for (const char* name : {"norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"})
    add(name, false);
  for (const char* name : {"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate",
                           "mlp.up", "mlp.down"})
    add(format("layers.0.{}_proj", name), true);
  const std::uint64_t length = (header += '}').size();
  const std::string config = R"({"model_type":"mistral","hidden_size":2,"intermediate_size":2,
"num_hidden_layers":1,"num_attention_heads":1,"num_key_value_heads":1,"vocab_size":2,
"tie_word_embeddings":true,"layer_types":["sliding_attention"],"eos_token_id":[1],
"rope_scaling":{"rope_type":"linear","factor":2.0}})";
  return config + '\0' + std::string(reinterpret_cast<const char*>(&length), 8) + header +
         std::string(static_cast<std::size_t>(bytes), 0);
}

void write_corpus() {
  using namespace seeded;
  std::filesystem::create_directories("corpus");
  std::filesystem::create_directories("model");
  write("corpus/folder", folder_of_zeros());
  for (const char* family : {"llama", "qwen2", "gemma3"})
    gguf_file({family, 1, 32, 32, 1, 1, 32, 4, 64, q4_0, q5_1, f16})
        .save(format("corpus/{}", family));
}

/// The sanitizer does not watch a mapped file, so the readers first get the fuzzer's own bytes.
void try_model(std::string_view bytes) {
  using namespace detail::decoder;
  const bool is_gguf = bytes.starts_with("GGUF");
  const std::size_t zero = bytes.find('\0');
  const std::string_view weights = is_gguf ? bytes : bytes.substr(zero + 1);
  for (const auto& [name, x] :
       is_gguf ? gguf_reader(weights).read().tensors : read_safetensors(weights)) {
    if (x.quantized != nullptr)
      quantized_weights::from_gguf(cpu(), x.quantized->type, x.bytes, x.shape);
    digest(view(reinterpret_cast<const std::uint8_t*>(x.bytes.data()), {x.bytes.size()}));
  }
  if (!is_gguf) write("model/config.json", bytes.substr(0, zero));
  write(is_gguf ? "model.gguf" : "model/model.safetensors", weights);
  llm::model(cpu(), is_gguf ? "model.gguf" : "model", {.memory = 1 << 24}).generate({{0, 1}, 2});
}

}  // namespace
}  // namespace samebits

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  samebits::write_corpus();
  for (const auto& file : std::filesystem::directory_iterator("corpus"))
    samebits::try_model(samebits::detail::mapped_file(file.path()).bytes());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    samebits::try_model({reinterpret_cast<const char*>(data), size});
  } catch (const samebits::error&) {
    return 0;
  }
  return 0;
}
