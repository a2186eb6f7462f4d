#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "samebits/llm/run/batch_sampler.hpp"
#include "samebits/llm/run/loaded_model.hpp"
#include "samebits/llm/run/prefix_cache.hpp"
#include "samebits/llm/scheduler.hpp"

namespace samebits::detail::decoder {

/// Decides which replies run in each step, for `llm::scheduler` and for `generate`.
///
/// The oldest replies have the first claim on the cache. To make room for them, the keys of ended
/// replies go first, and then those of the youngest, which compute theirs again later.
class running_batch {
 public:
  running_batch(loaded_model& model, const llm::scheduler_options& how)
      : prefixes(how.prefixes, how.shares_whole_pages),
        model_(model),
        most_replies_(how.replies),
        most_pages_(model.info().cache_tokens / page_length),
        sampler_(how.replies) {
    if (how.cache_tokens > 0)
      most_pages_ = std::min(most_pages_, divide_up(how.cache_tokens, page_length));
  }

  prefix_cache prefixes;

  std::int64_t add(llm::request asked, llm::reply_options wanted) {
    const std::int64_t given = std::ssize(asked.prompt);
    const std::int64_t context = model_.info().context;
    if (given == 0) fail(who, "the prompt is empty");
    require_sampling(who, asked.sampling);
    model_.require_tokens(who, asked.prompt, given);
    const std::int64_t most = asked.max_tokens.value_or(context - given);
    if (most < 0) fail(who, "max_tokens is {}, but must not be negative", most);
    if (most > context - given) {
      fail(who, "a prompt of {} tokens and a reply of {} are too many for the context of {}", given,
           most, context);
    }
    const std::int64_t from = wanted.logits_from.value_or(std::numeric_limits<std::int64_t>::max());
    if (from < 0) fail(who, "logits_from is {}, but must not be negative", from);
    std::vector<llm::token> prompt = std::move(asked.prompt);
    replies_.push_back(
        {added_, std::move(prompt), std::move(asked), std::move(wanted.owner), given + most, from});
    return added_++;
  }

  void remove(std::int64_t number) {
    const auto found = std::find_if(replies_.begin(), replies_.end(),
                                    [&](const reply& x) { return x.number == number; });
    if (found == replies_.end()) return;
    prefixes.keep(found->owner, std::move(found->known));
    replies_.erase(found);
  }

  bool empty() const { return replies_.empty(); }

  std::vector<llm::progress> step() try {
    const std::vector<part> parts = share_out_chunk(admitted());
    if (parts.empty()) return {};
    std::vector<llm::progress> made = run(parts);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      conclude(*parts[i].of, made[i]);
      if (made[i].has_ended) remove(made[i].reply);
    }
    std::erase_if(made,
                  [](const llm::progress& x) { return !x.logits && !x.drawn && !x.has_ended; });
    return made;
  } catch (...) {
    replies_.clear();
    throw;
  }

 private:
  static constexpr std::string_view who = "generate";

  struct reply {
    std::int64_t number;
    std::vector<llm::token> tokens;  ///< The prompt, and what has been drawn.
    llm::request asked;
    std::string owner;
    std::int64_t most_tokens;  ///< With the prompt.
    std::int64_t logits_from;  ///< The first row that the caller wants, and has not had.
    llm::sequence known{};     ///< The first tokens, which have keys.

    std::int64_t pending() const { return std::ssize(tokens) - known.size(); }
  };

  /// The tokens of one reply that run in this step.
  struct part {
    reply* of;
    std::int64_t first;
    std::int64_t stop;

    bool draws() const { return stop == std::ssize(of->tokens) && stop < of->most_tokens; }
    std::int64_t wanted() const { return stop - std::clamp(of->logits_from, first, stop); }
    std::int64_t rows() const { return wanted() > 1 ? stop - first : 1; }
  };

  /// Takes over the keys that others have of its first tokens. False if an older reply has still to
  /// compute some, for which it should wait. The last token always runs, for its logits.
  bool share_keys(reply& own, std::span<reply* const> older) const {
    if (own.pending() == 1) return true;
    const auto wanted = std::span(own.tokens)
                            .first(static_cast<std::size_t>(std::min<std::int64_t>(
                                std::ssize(own.tokens) - 1, own.logits_from)));
    prefixes.lend(own.owner, wanted, own.known);
    return std::all_of(older.begin(), older.end(), [&](const reply* other) {
      if (other->owner != own.owner) return true;
      const std::int64_t common = in_whole_pages(common_length(other->tokens, wanted));
      adopt_prefix(own.known, other->known, std::min(common, in_whole_pages(other->known.size())));
      return common <= own.known.size();
    });
  }

  /// The oldest replies, as far as the cache has room for all their tokens. If it has none even for
  /// the first, that one runs, and gets the cache's error.
  std::vector<reply*> admitted() {
    std::vector<reply*> all;
    std::int64_t reserved = 0;
    auto evicted = replies_.end();  // From here on, replies have no keys.
    std::int64_t places = most_replies_;
    for (auto own = replies_.begin(); own != evicted && places-- > 0; ++own) {
      if (!share_keys(*own, all)) continue;
      const auto lacking = [&] { return key_cache::pages_for(own->known, own->pending()); };
      while (model_.pages_in_use() + reserved + lacking() > most_pages_) {
        if (prefixes.drop_oldest()) continue;
        if (evicted == std::next(own)) return all.empty() ? std::vector{&*own} : all;
        (--evicted)->known = {};
      }
      reserved += lacking();
      all.push_back(&*own);
    }
    return all;
  }

  /// Single tokens come first. Of the prompts, the oldest and the shortest lead in turn, so that
  /// neither a long one nor many short ones hold up the rest.
  std::vector<part> share_out_chunk(std::vector<reply*> ready) {
    shortest_lead_ = !shortest_lead_;
    const auto rank = [&](const reply* x) {
      return shortest_lead_ ? x->pending() : std::min<std::int64_t>(x->pending(), 2);
    };
    std::stable_sort(ready.begin(), ready.end(),
                     [&](const reply* a, const reply* b) { return rank(a) < rank(b); });
    std::vector<part> parts;
    std::int64_t room = model_.chunk();
    // On a CPU, running replies would wait seconds for a whole chunk, and this is as quick.
    const std::int64_t singles =
        std::count_if(ready.begin(), ready.end(), [](const reply* x) { return x->pending() == 1; });
    if (singles > 0 && !model_.is_on_device()) room = std::min(room, singles + 96);
    for (reply* own : ready) {
      if (room == 0) break;
      const std::int64_t count = std::min(room, own->pending());
      parts.push_back({own, own->known.size(), own->known.size() + count});
      room -= count;
    }
    return parts;
  }

  /// If all draw greedily, and none wants its logits, those stay on the backend.
  std::vector<llm::progress> run(const std::vector<part>& parts) {
    std::vector<llm::extension> batch;
    std::vector<batch_sampler::draw> draws;
    std::int64_t row = 0;
    bool needs_logits = false;
    for (const part& x : parts) {
      const llm::token* const tokens = x.of->tokens.data();
      batch.push_back({x.of->known, {tokens + x.first, tokens + x.stop}, x.wanted() > 1});
      row += x.rows();
      if (x.draws()) draws.push_back({row - 1, x.of->asked.sampling, x.stop});
      needs_logits |= x.wanted() > 0 || (x.draws() && x.of->asked.sampling.temperature > 0);
    }
    std::optional<tensor<float>> logits;
    model_.extend(who, batch, [&](const tensor<float>& found) {
      if (!needs_logits) return batch_sampler::draw_greedily(model_.on(), found, draws);
      sampler_.draw_on_host(logits.emplace(model_.on_host(found)), draws);
    });

    std::vector<llm::progress> made;
    row = 0;
    for (auto next = draws.begin(); const part& x : parts) {
      llm::progress& own = made.emplace_back(llm::progress{.reply = x.of->number});
      row += x.rows();
      if (logits && x.wanted() > 0) own.logits = slice(*logits, 0, row - x.wanted(), row);
      x.of->logits_from += x.wanted();
      if (x.draws() && !(own.drawn = next++->drawn)) own.fault = sampler::no_greatest_logit;
    }
    return made;
  }

  void conclude(reply& own, llm::progress& made) const {
    if (!made.drawn) {
      made.has_ended = own.pending() == 0;
      return;
    }
    own.tokens.push_back(*made.drawn);
    made.has_ended = (own.asked.on_token && !own.asked.on_token(*made.drawn)) ||
                     std::ssize(own.tokens) == own.most_tokens ||
                     (own.asked.stops_at_end_token &&
                      std::binary_search(model_.info().end_tokens.begin(),
                                         model_.info().end_tokens.end(), *made.drawn));
  }

  loaded_model& model_;
  std::int64_t most_replies_;
  std::int64_t most_pages_;
  batch_sampler sampler_;
  std::list<reply> replies_;  // the oldest first
  std::int64_t added_ = 0;
  bool shortest_lead_ = true;
};

}  // namespace samebits::detail::decoder
