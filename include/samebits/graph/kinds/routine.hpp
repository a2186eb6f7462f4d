#pragma once

#include <cstdint>
#include <tuple>
#include <variant>

#include "samebits/graph/host_routine.hpp"
#include "samebits/graph/kinds/check.hpp"
#include "samebits/graph/lowerings.hpp"
#include "samebits/graph/op.hpp"

// Work in which a result cannot be computed by itself at any fair cost. A routine reads dense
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
struct scatter_job {
  /// Of the element and the update. If it is null the update replaces the element, and one with a
  /// negative position is dropped.
  const op* combine = nullptr;

  auto fields() const { return std::tie(combine); }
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

  auto fields() const { return std::tie(takes_maximum); }
};

struct routine_node {
  using job = std::variant<scan_job, order_job, scatter_job, histogram_job, fourier_job,
                           suppression_job, region_job>;

  job does;

  routine_loops on_host;
  void (*on_device)(device_stage&);  ///< Writes its kernels. See graph/lowerings.hpp.

  /// Stands for its arithmetic, and names it in messages. It is null if there is none.
  const op* function = nullptr;

  auto fields() const { return std::tie(does); }
};

}  // namespace samebits::detail
