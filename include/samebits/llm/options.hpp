#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "samebits/core/any_dtype.hpp"
#include "samebits/core/policies.hpp"

namespace samebits::llm {

using token = std::int32_t;

/// Only the first two bear on the logits.
struct options {
  /// Of products with weights that are floats.
  samebits::precision precision = samebits::precision::full;

  /// Keys and values are rounded to this: `half`, `bfloat16` or `float`.
  any_dtype cache_dtype = any_dtype::of<half>();

  std::int64_t context = 0;  ///< The most tokens in a sequence, or 0 for what the model allows.
  std::int64_t chunk = 512;  ///< The most tokens that pass through the layers at once.

  /// The most bytes for the weights and the cache of keys, or 0 for all that the backend has.
  std::int64_t memory = 0;

  /// It is told how many of the weights' bytes are loaded.
  std::function<void(std::int64_t done, std::int64_t total)> on_progress{};
};

struct model_info {
  std::string family;  ///< As the file names it.
  std::int64_t layers = 0;
  std::int64_t width = 0;
  std::int64_t vocabulary = 0;
  std::int64_t context = 0;
  std::int64_t weight_bytes = 0;
  std::int64_t cache_bytes_per_token = 0;
  std::int64_t cache_tokens = 0;             ///< The most whose keys fit in memory.
  std::vector<token> end_tokens;             ///< Those that end a reply.
  std::vector<std::filesystem::path> files;  ///< All that were read.
  std::string metadata;                      ///< A GGUF file's, as JSON. It has the vocabulary.
};

/// How a token is drawn from its logits. docs/llm.md has the formula.
struct sampling {
  float temperature = 0;   ///< 0 takes the likeliest.
  std::int64_t top_k = 0;  ///< 0 keeps all.
  float top_p = 1;
  std::uint64_t seed = 0;
};

/// A prompt, and how to continue it.
struct request {
  std::vector<token> prompt;
  std::optional<std::int64_t> max_tokens{};  ///< By default, until the context is full.
  llm::sampling sampling{};
  bool stops_at_end_token = true;  ///< That token is then the reply's last.

  /// It gets each token as that is drawn, and may end the reply by returning false.
  std::function<bool(token)> on_token{};
};

}  // namespace samebits::llm
