#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/graph/expr.hpp"
#include "samebits/llm/files/settings.hpp"

namespace samebits::detail::decoder {

/// How positions become angles.
struct rotation {
  float base = 10000;
  float factor = 1;  ///< It divides the frequencies.

  // Llama 3 divides only the low frequencies, and blends those between.
  float original_context = 0;
  float low_frequency = 0;
  float high_frequency = 0;
};

class layer;
struct architecture;

/// What one family of models does in its own way.
struct family {
  std::string_view in_gguf;     ///< general.architecture
  std::string_view in_config;   ///< model_type
  std::string_view activation;  ///< As config.json names it.
  std::string_view defaults;    ///< For config.json, as JSON.
  expr<float> (*apply)(layer& l, expr<float> x);

  /// Reads the settings that only this family has. It may be null.
  void (*configure)(architecture& model, const settings& file) = nullptr;
};

/// A model, apart from its weights.
struct architecture {
  const family* of = nullptr;
  bool is_gguf = false;
  std::int64_t width = 0;
  std::int64_t hidden_width = 0;
  std::int64_t heads = 0;
  std::int64_t key_heads = 0;
  std::int64_t head_width = 0;
  std::int64_t vocabulary = 0;
  std::int64_t context = 0;
  float eps = 0;

  /// For each layer, how many keys a query sees, or 0 for all.
  std::vector<std::int64_t> windows{};
  bool has_listed_windows = false;  ///< The file says so layer by layer.

  /// One for all layers, or a second for those with a window.
  std::vector<rotation> rotations{};
  bool has_interleaved_pairs = false;

  float embedding_scale = 1;
  float score_divisor = 0;  ///< Scores are divided by its root.
  float logit_cap = 0;
  bool adds_one_to_gains = false;
  bool ties_embeddings = false;

  std::int64_t layers() const { return std::ssize(windows); }
};

}  // namespace samebits::detail::decoder
