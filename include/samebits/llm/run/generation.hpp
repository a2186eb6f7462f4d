#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <utility>
#include <vector>

#include "samebits/llm/run/loaded_model.hpp"
#include "samebits/llm/run/sampler.hpp"

namespace samebits::detail::decoder {

/// Continues some prompts in one batch, which a request leaves when its reply is complete, and
/// which the next then joins.
class generation {
 public:
  generation(loaded_model& model, std::span<const llm::request> requests)
      : model_(model), requests_(requests), replies_(requests.size()) {
    for (const llm::request& asked : requests) {
      const std::int64_t given = std::ssize(asked.prompt);
      if (given == 0) fail(who, "the prompt is empty");
      require_sampling(who, asked.sampling);
      model.require_tokens(who, asked.prompt, given);
      if (most_tokens(asked) < 0)
        fail(who, "max_tokens is {}, but must not be negative", most_tokens(asked));
      if (most_tokens(asked) > model.info().context - given) {
        fail(who, "a prompt of {} tokens and a reply of {} are too many for the context of {}",
             given, most_tokens(asked), model.info().context);
      }
    }
  }

  std::vector<std::vector<llm::token>> replies() && {
    constexpr std::size_t most_at_once = 64;
    for (std::size_t next = 0; next < requests_.size() || !active_.empty(); step()) {
      for (; next < requests_.size() && active_.size() < most_at_once; ++next) {
        if (most_tokens(requests_[next]) > 0) admit(next);
      }
    }
    return std::move(replies_);
  }

 private:
  static constexpr std::string_view who = "generate";

  struct reply {
    std::size_t number;
    llm::sequence so_far;
    std::vector<llm::token> pending;
  };

  std::int64_t most_tokens(const llm::request& asked) const {
    return asked.max_tokens.value_or(model_.info().context - std::ssize(asked.prompt));
  }

  /// The prompt's last token is always run, for its logits.
  void admit(std::size_t number) {
    const std::vector<llm::token>& prompt = requests_[number].prompt;
    llm::sequence known = model_.exchange_spare({});
    const auto fresh = std::mismatch(prompt.begin(), prompt.end() - 1, known.tokens().begin(),
                                     known.tokens().end())
                           .first;
    known.truncate(fresh - prompt.begin());
    if (number + 1 < requests_.size()) model_.exchange_spare(known);
    active_.push_back({number, std::move(known), {fresh, prompt.end()}});
  }

  /// The oldest replies, as far as the cache has room for them. The others give up their keys, and
  /// compute them again when their turn comes.
  std::vector<llm::extension> next_batch() {
    std::vector<llm::extension> batch;
    std::int64_t pages = 0;
    for (reply& each : active_) {
      pages += divide_up(each.so_far.size() + std::ssize(each.pending), page_length);
      if (batch.empty() || pages <= model_.most_pages()) {
        batch.push_back({each.so_far, each.pending});
      } else {
        const llm::sequence known = std::exchange(each.so_far, {});
        each.pending.insert(each.pending.begin(), known.tokens().begin(), known.tokens().end());
      }
    }
    return batch;
  }

  /// The next token of each reply in the batch. If all are greedy, no logits leave the backend.
  std::vector<llm::token> draw_all() {
    const bool are_greedy = std::ranges::all_of(active_, [&](const reply& each) {
      return requests_[each.number].sampling.temperature == 0;
    });
    std::vector<llm::token> drawn;
    auto next = active_.begin();
    model_.extend(who, next_batch(), [&](const tensor<float>& rows) {
      if (are_greedy) return sampler::draw_greedily(model_.on(), rows, drawn);
      const tensor<float> logits(allocate_dense(dtype::f32, rows.shape()));
      model_.on().download(rows, logits);
      const auto vocabulary = static_cast<std::size_t>(rows.shape()[1]);
      for (std::int64_t i = 0; i < rows.shape()[0]; ++i, ++next) {
        drawn.push_back(sampler_.draw({logits.data() + i * rows.shape()[1], vocabulary},
                                      requests_[next->number].sampling, next->so_far.size()));
      }
    });
    return drawn;
  }

  void step() {
    auto each = active_.begin();
    for (const llm::token drawn : draw_all()) {
      each->pending = {drawn};
      if (goes_on_after(each->number, drawn)) {
        ++each;
      } else {
        model_.exchange_spare(std::move(each->so_far));
        each = active_.erase(each);
      }
    }
  }

  bool goes_on_after(std::size_t number, llm::token drawn) {
    const llm::request& asked = requests_[number];
    replies_[number].push_back(drawn);
    if (asked.on_token && !asked.on_token(drawn)) return false;
    return std::ssize(replies_[number]) < most_tokens(asked) &&
           !(asked.stops_at_end_token &&
             std::ranges::binary_search(model_.info().end_tokens, drawn));
  }

  loaded_model& model_;
  std::span<const llm::request> requests_;
  std::vector<std::vector<llm::token>> replies_;
  std::list<reply> active_;
  sampler sampler_;
};

}  // namespace samebits::detail::decoder
