#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samebits/llm/model.hpp"
#include "samebits/llm/run/running_batch.hpp"
#include "samebits/llm/scheduler.hpp"
#include "samebits/support/paths.hpp"

namespace samebits::llm {

SAMEBITS_INLINE void sequence::truncate(std::int64_t count) {
  if (count < 0 || count > size())
    detail::fail("truncate", "a sequence of {} tokens cannot keep {}", size(), count);
  tokens_.resize(static_cast<std::size_t>(count));
  pages_.resize(static_cast<std::size_t>(detail::divide_up(count, detail::decoder::page_length)));
}

SAMEBITS_INLINE model::model(const backend& on, const std::filesystem::path& path,
                             const options& how) {
  using namespace detail;
  constexpr std::string_view who = "llm";
  constexpr std::int64_t longest_chunk = 1 << 16;
  if (how.precision > fixed16) fail(who, "{} is no precision", static_cast<int>(how.precision));
  if (!is_up_to_float(how.cache_dtype))
    fail(who, "the cache's dtype is {}, but must be half, bfloat16 or float (float32)",
         how.cache_dtype.name());
  if (how.chunk < 1 || how.chunk > longest_chunk)
    fail(who, "the chunk is {}, but must be from 1 to {}", how.chunk, longest_chunk);
  if (how.context < 0 || how.memory < 0)
    fail(who, "the context and the memory must be positive, or 0 for no limit of your own");
  const default_float_environment environment;
  try {
    decoder::checkpoint files(path);
    model_ = std::make_shared<decoder::loaded_model>(on, files, how);
  } catch (const error& fault) {
    fail(who, "cannot load {}: {}", utf8_of(path), fault.what());
  }
}

SAMEBITS_INLINE detail::decoder::loaded_model& model::live() const {
  if (!model_) detail::fail_moved_from("model");
  return *model_;
}

SAMEBITS_INLINE const model_info& model::info() const { return live().info(); }

SAMEBITS_INLINE tensor<float> model::logits(const std::vector<token>& tokens) const {
  if (tokens.empty()) return live().logits_after("logits", {});
  sequence own;
  return live().logits_after("logits", {{own, tokens, true}});
}

SAMEBITS_INLINE tensor<float> model::extend(const std::vector<extension>& batch) const {
  return live().logits_after("extend", batch);
}

SAMEBITS_INLINE tensor<float> model::extend(sequence& of, const std::vector<token>& tokens) const {
  return reshape(live().logits_after("extend", {{of, tokens}}), {-1});
}

SAMEBITS_INLINE std::vector<token> model::generate(const request& asked) const {
  return generate_all({asked})[0];
}

SAMEBITS_INLINE std::vector<std::vector<token>> model::generate_all(
    const std::vector<request>& asked) const {
  const std::int64_t at_once = std::min<std::int64_t>(std::ssize(asked), 64);
  detail::decoder::running_batch batch(
      live(), {.replies = at_once, .prefixes = 1, .shares_whole_pages = false});
  for (const request& each : asked) batch.add(each, {});
  batch.prefixes.keep({}, live().exchange_spare({}));
  std::vector<std::vector<token>> replies(asked.size());
  while (!batch.empty()) {
    for (const progress& made : batch.step()) {
      if (!made.fault.empty()) detail::fail("generate", "{}", made.fault);
      if (made.drawn) replies[static_cast<std::size_t>(made.reply)].push_back(*made.drawn);
    }
  }
  live().exchange_spare(batch.prefixes.newest());
  return replies;
}

SAMEBITS_INLINE scheduler::scheduler(const model& of, const scheduler_options& how) : model_(of) {
  if (how.replies < 1 || how.cache_tokens < 0 || how.prefixes < 0)
    detail::fail("scheduler", "replies must be positive, and its other limits not negative");
  batch_ = std::make_shared<detail::decoder::running_batch>(model_.live(), how);
}

SAMEBITS_INLINE std::int64_t scheduler::add(request asked, reply_options wanted) {
  return batch_->add(std::move(asked), std::move(wanted));
}

SAMEBITS_INLINE void scheduler::remove(std::int64_t reply) { batch_->remove(reply); }

SAMEBITS_INLINE bool scheduler::empty() const { return batch_->empty(); }

SAMEBITS_INLINE std::vector<progress> scheduler::step() { return batch_->step(); }

SAMEBITS_INLINE token sample(std::span<const float> logits, const sampling& how,
                             std::int64_t position) {
  detail::decoder::require_sampling("sample", how);
  if (logits.empty() || logits.size() > 1 << 22)
    detail::fail("sample", "there are {} logits, and there may be 1 to 2^22", logits.size());
  const std::optional<token> drawn = detail::decoder::sampler().draw(logits, how, position);
  if (!drawn) detail::fail("sample", "{}", detail::decoder::sampler::no_greatest_logit);
  return *drawn;
}

}  // namespace samebits::llm
