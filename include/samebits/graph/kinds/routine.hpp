#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <variant>

#include "samebits/graph/host_routine.hpp"
#include "samebits/graph/kinds/check.hpp"
#include "samebits/graph/kinds/product.hpp"
#include "samebits/graph/lowerings.hpp"
#include "samebits/graph/op.hpp"

// Work in which a result cannot be computed by itself at any fair cost. A routine reads its
// operands from memory and writes its whole result, so nothing fuses into it.
namespace samebits::detail {

/// An array seen as (outer, length, inner), of which a routine works along the middle axis.
struct axis_split {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;

  std::int64_t lines() const { return outer * inner; }
  std::int64_t count() const { return lines() * length; }
};

/// Element k of a line is the pairwise tree of its first k + 1 elements.
struct scan_job {
  fold by;
  axis_split over;
  bool is_reversed = false;   ///< Both sides are counted from the line's end.
  bool is_exclusive = false;  ///< The results move up by one, and `first` takes the first place.
  std::uint64_t first = 0;

  auto fields() const {
    return std::tie(by, over.length, over.inner, is_reversed, is_exclusive, first);
  }
};

/// The int64 indices that put each row of unsigned keys in ascending order, equal keys staying in
/// theirs. The rows are the last axis, and are shorter than 2^32.
struct order_job {
  static std::tuple<> fields() { return {}; }
};

/// A copy of the first operand, to which the third's elements are applied in turn, at the row-major
/// positions that the second holds. Those are int32 or int64, and there are fewer than 2^32.
///
/// One that combines may have several elements for each position, which then counts such *rows*.
struct scatter_job {
  /// Of the element and the update. If it is null the update replaces the element, and one with a
  /// negative position is dropped.
  const op* combine = nullptr;

  auto fields() const { return std::tie(combine); }
};

/// A routine that is for devices alone may apply `rotary_embedding` to whole heads as it reads
/// them. Its last operand is then dense, and has the cosines and the sines, as (T, 2, half a head).
enum class pairing : std::uint8_t { none, halves, neighbours };

/// A copy of a cache, (pages, 2 G, places, width), in which some places have new keys and values.
/// The second operand names them: (T) int32, all different, and counted through the pages. The next
/// two are (T, G, width) floats, which the routine's `function` rounds to the cache's dtype.
struct cache_update_job {
  pairing rotates = pairing::none;  ///< The keys.

  auto fields() const { return std::tie(rotates); }
};

/// How often each index occurs among fewer than 2^32 integers, as uint32.
struct histogram_job {
  index_rule rule;

  auto fields() const { return std::tie(rule.who, rule.extent); }
};

/// The Fourier transform of each line of complex floats, in the stages of graph/fourier_stages.hpp.
struct fourier_job {
  enum class form : std::uint8_t {
    forward,
    inverse,
    from_real,  ///< Forward. The operand is real, and a line keeps its first length / 2 + 1
                ///< results.
    to_real,    ///< The inverse of that.
  };

  axis_split over;
  form is = form::forward;

  bool is_inverse() const { return is == form::inverse || is == form::to_real; }
  std::int64_t operand_length() const { return is == form::to_real ? kept() : over.length; }
  std::int64_t result_length() const { return is == form::from_real ? kept() : over.length; }

  auto fields() const { return std::tie(over.length, over.inner, is); }

 private:
  std::int64_t kept() const { return over.length / 2 + 1; }
};

/// For each list of boxes, the int64 places of the first few that are eligible and that overlap no
/// box chosen before them, and then -1. The operands are the boxes, (lists, n, 4) floats, each with
/// its low corner first; (lists, n) bools; and the float above which an overlap counts.
struct suppression_job {
  static std::tuple<> fields() { return {}; }
};

/// The sum or the maximum of the bilinear samples in each bin of each region, (R, C, rows, columns)
/// floats. The operands are the images, (N, C, H, W); each region's image, (R) int64; and, for each
/// region and each of its two axes, its start, a bin's size, the step between samples and their
/// number in a bin, (R, 4, 2) floats.
struct region_job {
  bool takes_maximum = false;
  std::int64_t samples = 0;  ///< Along each side of a bin, or 0 if regions differ in that.

  auto fields() const { return std::tie(takes_maximum, samples); }
};

/// The operators of attention's formula, for floats.
struct attention_arithmetic {
  const dot_product* dot;
  const op* subtract;
  const op* multiply;
  const op* divide;
  const op* exp;
  const op* tanh;
  fold max;
};

/// Attention in which each query has its own range of keys. The operands are the queries,
/// (B, H, Lq, E) floats; the keys and the values, (B, G, Lk, E) and (B, G, Lk, V), of any floats up
/// to `float`, where G divides H; the counts of keys, (B, G, 1) int32 from 0 to Lk; and perhaps a
/// mask, (B, H, Lq, Lk) floats or bools. The result is (B, H, Lq, V) floats.
///
/// If it is paged, the first axis of the keys and the values counts *pages* of a power of two of
/// keys. In place of a mask, (B, 1, n) int32 then list each sequence's pages, all within range.
struct attention_job {
  static constexpr std::int64_t widest = 2 * 512;  ///< The limit of E: two runs.

  const attention_arithmetic* arithmetic;
  std::uint32_t scale;  ///< The bits of a float.
  std::uint32_t cap;    ///< Likewise. It is 0 for none.
  bool is_causal;
  std::int64_t window;  ///< 0 for none.
  bool is_paged = false;
  pairing rotates = pairing::none;  ///< The queries, if each sequence has one.

  /// Query i of `queries` has the keys from `first` up to `stop`, which may be none.
  std::pair<std::int64_t, std::int64_t> keys_of(std::int64_t i, std::int64_t queries,
                                                std::int64_t count) const {
    const std::int64_t up_to_own = std::max<std::int64_t>(i + count - queries + 1, 0);
    return {window > 0 ? std::max<std::int64_t>(up_to_own - window, 0) : 0,
            is_causal ? up_to_own : count};
  }

  /// The most keys that a query can have, out of so many.
  std::int64_t most_keys(std::int64_t keys) const {
    return is_causal && window > 0 ? std::min(window, keys) : keys;
  }

  auto fields() const { return std::tie(scale, cap, is_causal, window, is_paged, rotates); }
};

struct routine_node {
  using job =
      std::variant<scan_job, order_job, scatter_job, histogram_job, fourier_job, suppression_job,
                   region_job, attention_job, packing_job, byte_rounding_job, cache_update_job>;

  job does;

  routine_loops on_host;
  void (*on_device)(device_stage&);  ///< Writes its kernels. See graph/lowerings.hpp.

  /// Stands for its arithmetic, and names it in messages. It is null if there is none.
  const op* function = nullptr;

  /// Whether its operands may have any strides but for the last. Otherwise they are dense.
  bool takes_strides() const {
    return std::holds_alternative<attention_job>(does) ||
           std::holds_alternative<cache_update_job>(does) || packs();
  }

  /// Whether its result is its first operand with a few changes.
  bool updates() const {
    return std::holds_alternative<scatter_job>(does) ||
           std::holds_alternative<cache_update_job>(does);
  }

  /// It may then have any last stride too. Otherwise that is 1.
  bool packs() const { return std::holds_alternative<packing_job>(does); }

  auto fields() const { return std::tie(does); }
};

}  // namespace samebits::detail
