#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/llm/families/architecture.hpp"
#include "samebits/llm/model.hpp"
#include "samebits/llm/run/batch.hpp"

namespace samebits::detail::decoder {

/// A place in every layer's cache. It is free when no sequence holds it, on whichever thread.
struct page {
  std::int32_t number;
  std::shared_ptr<const void> cache;  ///< Stands for the one that it belongs to.
};

/// The keys and values of all sequences, as a tensor of pages for each layer. It doubles as it
/// fills. Sequences share their common pages, and one that would write to a shared page copies it
/// first.
class key_cache {
 public:
  key_cache(const backend& on, const architecture& model, any_dtype type)
      : on_(on),
        layers_(model.windows.size(),
                on.empty(type, {0, 2 * model.key_heads, page_length, model.head_width})) {}

  /// The bytes to which it may grow.
  std::int64_t room = 0;

  const any_tensor& of_layer(std::size_t i) const { return layers_[i]; }

  std::int64_t bytes_per_token() const {
    const any_tensor& x = layers_[0];
    return std::ssize(layers_) * x.shape()[1] * x.shape()[3] * size_of(x.untyped().type);
  }

  /// A place must fit in 31 bits.
  std::int64_t most_pages() const {
    return std::min<std::int64_t>(room / bytes_per_token(), most_in_int32) / page_length;
  }

  bool owns(const llm::sequence& s) const {
    return s.pages_.empty() || s.pages_[0]->cache == identity_;
  }

  /// Each holds the cache's identity.
  std::int64_t pages_in_use() const { return identity_.use_count() - 1; }

  /// How many fresh pages so many more tokens of a sequence take.
  static std::int64_t pages_for(const llm::sequence& s, std::int64_t tokens) {
    return divide_up(s.size() + tokens, page_length) - std::ssize(s.pages_) +
           (shares_last_page(s) ? 1 : 0);
  }

  /// Gives the sequence these tokens, and places for their keys.
  void append(std::string_view who, llm::sequence& s, std::span<const llm::token> tokens) {
    const std::int64_t lacking =
        divide_up(s.size() + std::ssize(tokens), page_length) - std::ssize(s.pages_);
    const bool shares_last = shares_last_page(s);
    std::vector<std::shared_ptr<page>> fresh = take_pages(who, lacking + (shares_last ? 1 : 0));
    if (shares_last) {
      copy_page(fresh[0]->number, s.pages_.back()->number);
      s.pages_.pop_back();
    }
    s.pages_.insert(s.pages_.end(), fresh.begin(), fresh.end());
    s.tokens_.insert(s.tokens_.end(), tokens.begin(), tokens.end());
  }

  /// Those of its first so many tokens.
  static std::vector<std::int32_t> pages_of(const llm::sequence& s, std::int64_t tokens) {
    std::vector<std::int32_t> numbers;
    for (const auto& own :
         std::span(s.pages_).first(static_cast<std::size_t>(divide_up(tokens, page_length))))
      numbers.push_back(own->number);
    return numbers;
  }

 private:
  static bool shares_last_page(const llm::sequence& s) {
    return s.size() % page_length != 0 && s.pages_.back().use_count() > 1;
  }

  std::vector<std::shared_ptr<page>> take_pages(std::string_view who, std::int64_t count) {
    std::vector<std::shared_ptr<page>> taken;
    if (count == 0) return taken;
    if (const std::int64_t needed = pages_in_use() + count; needed > std::ssize(pages_))
      grow(who, needed);
    for (std::size_t i = 0; std::ssize(taken) < count; ++i) {
      if (pages_[i].expired())
        pages_[i] = taken.emplace_back(
            std::make_shared<page>(page{static_cast<std::int32_t>(i), identity_}));
    }
    return taken;
  }

  /// If that fails midway, some layers are only larger than they need to be.
  void grow(std::string_view who, std::int64_t needed) {
    constexpr std::int64_t fewest_pages = 16;
    if (needed > most_pages()) {
      fail(who,
           "the cache of keys would need {} tokens of {} bytes, and there is memory for {}; use "
           "fewer or shorter sequences",
           needed * page_length, bytes_per_token(), most_pages() * page_length);
    }
    const std::int64_t had = std::ssize(pages_);
    const auto doubled =
        static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(needed)));
    const std::int64_t pages = std::min(std::max(doubled, fewest_pages), most_pages());
    for (any_tensor& x : layers_) {
      const any_tensor larger = on_.empty(x.dtype(), x.shape().with(0, pages));
      if (had > 0) on_.assign(slice(larger, 0, 0, had), slice(x, 0, 0, had));
      x = larger;
    }
    pages_.resize(static_cast<std::size_t>(pages));
  }

  void copy_page(std::int64_t to, std::int64_t from) const {
    for (const any_tensor& x : layers_)
      on_.assign(slice(x, 0, to, to + 1), slice(x, 0, from, from + 1));
  }

  const backend& on_;
  std::vector<any_tensor> layers_;
  std::vector<std::weak_ptr<page>> pages_;  // by number
  std::shared_ptr<const void> identity_ = std::make_shared<char>();
};

}  // namespace samebits::detail::decoder
