#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/llm/options.hpp"
#include "samebits/support/linkage.hpp"

namespace samebits {

namespace detail::decoder {
class loaded_model;
class key_cache;
struct page;
}  // namespace detail::decoder

namespace llm {

/// Some tokens, and their keys in one model's cache. It starts empty. A copy is cheap, shares those
/// keys, and then goes its own way.
class sequence {
 public:
  const std::vector<token>& tokens() const { return tokens_; }
  std::int64_t size() const { return std::ssize(tokens_); }

  /// Forgets all but the first `count` tokens.
  SAMEBITS_INLINE void truncate(std::int64_t count);

 private:
  friend class detail::decoder::key_cache;

  std::vector<token> tokens_;
  std::vector<std::shared_ptr<detail::decoder::page>> pages_;
};

/// Tokens to append to a sequence.
struct extension {
  sequence& of;
  std::span<const token> tokens;
  bool wants_all_logits = false;  ///< Otherwise only those after its last token.
};

/// A language model on a backend, of which it keeps a copy. Its own copies share the weights and
/// the cache, and threads that call it take turns. The logits after a token depend on the tokens up
/// to it, and on nothing else.
class model {
 public:
  /// `path` is a GGUF file, or a Hugging Face folder. The files are not needed afterwards.
  SAMEBITS_INLINE model(const backend& on, const std::filesystem::path& path,
                        const options& how = {});

  SAMEBITS_INLINE const model_info& info() const;

  /// The logits after each token, as a host tensor of (tokens, vocabulary).
  SAMEBITS_INLINE tensor<float> logits(const std::vector<token>& tokens) const;

  /// Extends several sequences in one batch. It gives the logits that are wanted, in their order,
  /// as the rows of a host tensor. If it throws, no sequence has changed.
  SAMEBITS_INLINE tensor<float> extend(const std::vector<extension>& batch) const;

  /// Extends one sequence, and gives the logits after it, as (vocabulary).
  SAMEBITS_INLINE tensor<float> extend(sequence& of, const std::vector<token>& tokens) const;

  /// The reply's tokens. It reuses the keys of what the prompt shares with the last call.
  SAMEBITS_INLINE std::vector<token> generate(const request& asked) const;

  /// The same for several, in one batch.
  SAMEBITS_INLINE std::vector<std::vector<token>> generate_all(
      const std::vector<request>& asked) const;

 private:
  friend class scheduler;

  SAMEBITS_INLINE detail::decoder::loaded_model& live() const;

  std::shared_ptr<detail::decoder::loaded_model> model_;
};

/// The token for this position in its sequence, which counts from 0.
SAMEBITS_INLINE token sample(std::span<const float> logits, const sampling& how,
                             std::int64_t position);

}  // namespace llm
}  // namespace samebits
