#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "samebits/llm/model.hpp"

namespace samebits {

namespace detail::decoder {
class running_batch;
}

namespace llm {

/// None of these bears on a reply.
struct scheduler_options {
  std::int64_t replies = 64;      ///< The most that run at once. Later ones wait.
  std::int64_t cache_tokens = 0;  ///< The most keys of all replies, or 0 for all that fit.
  std::int64_t prefixes = 256;    ///< The most ended replies whose keys are kept for later prompts.

  /// Otherwise the time that a prompt takes can tell its owner an earlier one, token by token.
  bool shares_whole_pages = true;
};

/// What a scheduler needs to know beside a request.
struct reply_options {
  std::string owner{};  ///< Only replies of one owner share keys.

  /// The position of the first token whose logits the caller wants, if it wants any.
  std::optional<std::int64_t> logits_from{};
};

/// What one step added to one reply.
struct progress {
  std::int64_t reply = 0;                 ///< Its number, from `add`.
  std::optional<tensor<float>> logits{};  ///< The next rows of those that it wants, on the host.
  std::optional<token> drawn{};
  bool has_ended = false;
  std::string fault{};  ///< Why it ended early, if it did.
};

/// A running batch, which requests join and leave. Each gets what `generate` would give it alone.
/// It is for one thread at a time.
class scheduler {
 public:
  SAMEBITS_INLINE explicit scheduler(const model& of, const scheduler_options& how = {});
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;

  /// It gives the reply's number. They count from 0.
  SAMEBITS_INLINE std::int64_t add(request asked, reply_options wanted = {});

  /// Ends a reply, unless it has ended.
  SAMEBITS_INLINE void remove(std::int64_t reply);

  SAMEBITS_INLINE bool empty() const;

  /// Runs one chunk: a token of each reply, and as much of the prompts as then fits. If it throws,
  /// as when the backend fails, all replies have ended.
  SAMEBITS_INLINE std::vector<progress> step();

 private:
  model model_;
  std::shared_ptr<detail::decoder::running_batch> batch_;
};

}  // namespace llm
}  // namespace samebits
