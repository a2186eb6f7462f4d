#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/llm/families/configuration.hpp"
#include "samebits/llm/run/network.hpp"
#include "samebits/support/system.hpp"

namespace samebits::detail::decoder {

/// What the copies of an `llm::model` share.
class loaded_model {
 public:
  loaded_model(const backend& on, checkpoint& files, const llm::options& how)
      : on_(backend_access::shared_copy(on)),
        model_(read_architecture(files)),
        store_(*on_, std::move(files.tensors), model_, how.precision),
        cache_(*on_, model_, how.cache_dtype),
        network_(*on_, model_, store_, cache_),
        chunk_(how.chunk) {
    store_.require_all_used([&](const std::string& name) { return may_be_idle(name); });
    if (how.context > model_.context)
      refuse_file("a context of {} is too long, since the model allows {}", how.context,
                  model_.context);
    info_ = {.family = std::string(model_.is_gguf ? model_.of->in_gguf : model_.of->in_config),
             .layers = model_.layers(),
             .width = model_.width,
             .vocabulary = model_.vocabulary,
             .context = how.context > 0 ? how.context : model_.context,
             .weight_bytes = store_.bytes(),
             .cache_bytes_per_token = cache_.bytes_per_token(),
             .end_tokens = read_end_tokens(files, model_.vocabulary),
             .files = files.paths,
             .metadata = model_.is_gguf
                             ? files.config.dump(-1, ' ', false, json::error_handler_t::replace)
                             : "{}"};
    files.config = nullptr;
    share_out_memory(how);
    store_.load([&](std::int64_t done) {
      files.page_out();
      if (how.on_progress) how.on_progress(done, info_.weight_bytes);
    });
  }

  const llm::model_info& info() const { return info_; }
  const backend& on() const { return *on_; }
  bool is_on_device() const { return is_on_device_; }
  std::int64_t chunk() const { return chunk_; }
  std::int64_t pages_in_use() const { return cache_.pages_in_use(); }

  void require_tokens(std::string_view who, std::span<const llm::token> tokens,
                      std::int64_t length) const {
    if (length > info_.context)
      fail(who, "{} tokens are too many for the context of {}", length, info_.context);
    for (const llm::token id : tokens) {
      if (id < 0 || id >= info_.vocabulary)
        fail(who, "there is no token {} in a vocabulary of {}", id, info_.vocabulary);
    }
  }

  /// The logits that a user's batch wants, on the host.
  tensor<float> logits_after(std::string_view who, const std::vector<llm::extension>& all) {
    std::set<const llm::sequence*> seen;
    std::int64_t rows = 0;
    for (const llm::extension& each : all) {
      if (each.tokens.empty()) fail(who, "there are no tokens");
      if (!cache_.owns(each.of)) fail(who, "the sequence belongs to another model");
      if (!seen.insert(&each.of).second)
        fail(who, "a sequence stands twice in the batch; copy it first");
      require_tokens(who, each.tokens, each.of.size() + std::ssize(each.tokens));
      rows += each.wants_all_logits ? std::ssize(each.tokens) : 1;
    }
    tensor<float> logits(allocate_dense(dtype::f32, {rows, info_.vocabulary}));
    std::int64_t row = 0;
    extend(who, all, [&](const tensor<float>& found) {
      on_->download(found, slice(logits, 0, row, row + found.shape()[0]));
      row += found.shape()[0];
    });
    return logits;
  }

  /// `take` gets the logits that a valid batch wants, on the backend, some rows at a time.
  void extend(std::string_view who, const std::vector<llm::extension>& all,
              function_ref<void(const tensor<float>&)> take) {
    const std::unique_lock lock = take_turn();
    const default_float_environment environment;
    std::vector<std::int64_t> lengths;
    try {
      for (const llm::extension& each : all) {
        lengths.push_back(each.of.size());
        const std::int64_t fresh = key_cache::pages_for(each.of, std::ssize(each.tokens));
        if (cache_.pages_in_use() + fresh > info_.cache_tokens / page_length) spare_ = {};
        cache_.append(who, each.of, std::vector(each.tokens.begin(), each.tokens.end()));
      }
      run_in_chunks(all, lengths, take);
    } catch (...) {
      for (std::size_t i = 0; i < lengths.size(); ++i) all[i].of.truncate(lengths[i]);
      throw;
    }
  }

  /// What `take` got, on the host. The rows of a step go to page-locked memory, which serves again
  /// once the caller has let go of them.
  tensor<float> on_host(const tensor<float>& rows) {
    if (!rows.untyped().on_device()) return rows;
    const std::int64_t count = rows.shape()[0];
    const std::int64_t room = count <= 64 ? 64 : chunk_;
    const auto idle = std::find_if(page_locked_.begin(), page_locked_.end(),
                                   [](const array& x) { return x.memory.use_count() <= 1; });
    if (room * info_.vocabulary > 1 << 27 || idle == page_locked_.end())
      return tensor<float>(on_->download_untyped(rows.untyped()));
    if (!idle->memory || idle->shape()[0] < count)
      *idle = backend_access::page_locked(*on_, dtype::f32, {room, info_.vocabulary});
    tensor<float> host = slice(tensor<float>(*idle), 0, 0, count);
    on_->download(rows, host);
    return host;
  }

  /// Swaps in a sequence whose keys may serve again, which is dropped if the cache fills up.
  llm::sequence exchange_spare(llm::sequence next) {
    const std::unique_lock lock = take_turn();
    return std::exchange(spare_, std::move(next));
  }

 private:
  std::unique_lock<std::timed_mutex> take_turn() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    while (!lock.owns_lock() &&
           !lock.try_lock_until(std::chrono::system_clock::now() + interruption::period))
      interruption::point();
    return lock;
  }

  bool may_be_idle(const std::string& name) const {
    return name.ends_with("rotary_emb.inv_freq") ||
           (model_.ties_embeddings && name.ends_with("lm_head.weight")) ||
           name.starts_with("vision_tower.") || name.starts_with("multi_modal_projector.");
  }

  /// The cache gets what the weights leave. A context that the user has asked for must fit.
  void share_out_memory(const llm::options& how) {
    const std::int64_t of_device = backend_access::device_memory(*on_);
    const std::int64_t of_backend = of_device > 0 ? of_device : os::usable_memory();
    const std::int64_t all = how.memory > 0 ? std::min(how.memory, of_backend) : of_backend;
    const std::int64_t tokens = round_up(std::max<std::int64_t>(how.context, 1), page_length);
    cache_.room = all - info_.weight_bytes;
    info_.cache_tokens = cache_.most_pages() * page_length;
    if (cache_.room / info_.cache_bytes_per_token >= tokens) return;
    refuse_file(
        "it does not fit in {} bytes of memory: its weights take {}, and the keys of {} tokens {}",
        all, info_.weight_bytes, tokens, tokens * info_.cache_bytes_per_token);
  }

  /// Each sequence has its new tokens already, and had so many before.
  void run_in_chunks(const std::vector<llm::extension>& all,
                     const std::vector<std::int64_t>& lengths,
                     function_ref<void(const tensor<float>&)> take) {
    std::vector<segment> segments;
    std::int64_t room = chunk_;
    const auto run = [&] {
      const batch next(std::exchange(segments, {}), is_on_device_);
      const array found = network_.run(next);
      if (next.sizes.wanted > 0) take(tensor<float>(found));
      room = chunk_;
    };
    for (std::size_t i = 0; i < all.size(); ++i) {
      const llm::sequence& s = all[i].of;
      for (std::int64_t at = lengths[i]; at < s.size();) {
        const std::int64_t count = std::min(room, s.size() - at);
        const std::int64_t wanted = all[i].wants_all_logits  ? count
                                    : at + count == s.size() ? 1
                                                             : 0;
        segments.push_back({{s.tokens().data() + at, static_cast<std::size_t>(count)},
                            at,
                            key_cache::pages_of(s, at + count),
                            wanted});
        at += count;
        if ((room -= count) == 0) run();
      }
    }
    if (!segments.empty()) run();
  }

  std::shared_ptr<const backend> on_;
  architecture model_;
  weight_store store_;
  key_cache cache_;
  network network_;
  std::int64_t chunk_;
  bool is_on_device_ = backend_access::device_memory(*on_) > 0;
  llm::model_info info_;
  llm::sequence spare_;
  std::array<array, 3> page_locked_;
  std::timed_mutex mutex_;
};

}  // namespace samebits::detail::decoder
