#pragma once

#include <filesystem>
#include <random>
#include <vector>

#include "harness/harness.hpp"
#include "harness/scratch_directory.hpp"
#include "llm/seeded_model.hpp"
#include "samebits/llm.hpp"
#include "samebits/samebits.hpp"

namespace test {

/// Between them, every family and every type.
inline std::vector<seeded::model> small_models() {
  using namespace seeded;
  return {{.family = "llama",
           .width = 96,
           .hidden_width = 160,
           .heads = 3,
           .key_heads = 1,
           .head_width = 32,
           .of_most = q4_0,
           .of_head = q8_0},
          {.family = "llama",
           .width = 40,
           .hidden_width = 72,
           .head_width = 10,
           .of_most = f16,
           .of_some = f32,
           .of_head = bf16},
          {.family = "qwen2",
           .width = 64,
           .hidden_width = 544,
           .key_heads = 4,
           .head_width = 16,
           .of_most = q5_0,
           .of_some = q4_1,
           .of_head = q5_1},
          {.family = "qwen3",
           .hidden_width = 256,
           .heads = 2,
           .head_width = 128,
           .of_most = q4_k,
           .of_some = q6_k,
           .of_head = q5_k},
          {.family = "gemma3",
           .width = 64,
           .hidden_width = 96,
           .key_heads = 1,
           .of_most = q8_0,
           .of_some = bf16}};
}

struct saved_model {
  explicit saved_model(const seeded::gguf_file& contents) { contents.save(path); }
  explicit saved_model(const seeded::model& sizes) : saved_model(seeded::gguf_file(sizes)) {}

  scratch_directory folder;
  std::filesystem::path path = folder.path / "model.gguf";
};

inline std::vector<sb::llm::token> random_tokens(s64 count, unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::vector<sb::llm::token> tokens(static_cast<std::size_t>(count));
  for (sb::llm::token& id : tokens) id = static_cast<sb::llm::token>(random() % 300);
  return tokens;
}

inline sb::tensor<float> rows_of(const sb::tensor<float>& x, s64 first, s64 count) {
  return sb::slice(x, 0, first, first + count);
}

inline bool is_on_gpu() { return (device().device().type() & CL_DEVICE_TYPE_GPU) != 0; }

}  // namespace test
