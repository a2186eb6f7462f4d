#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <mutex>
#include <type_traits>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/host/element_loops.hpp"

// Scatters and histograms, for `sb::cpu`.
namespace samebits::detail {

/// Combines rows of `width` elements. Threads share the columns, since those do not meet.
template <class Position>
void scatter_rows(const routine_call& call, const op& combine, const Position* positions,
                  std::int64_t count, std::int64_t width) {
  constexpr auto block = static_cast<std::int64_t>(vector_block);
  const std::int64_t size = size_of(combine.result);
  const auto apply_columns = [&](op::host_loop loop, std::int64_t first, std::int64_t stop) {
    for (std::int64_t j = 0; j < count && first < stop; ++j) {
      std::byte* const to = call.result + (positions[j] * width + first) * size;
      const void* const operands[] = {to, call.operands[2] + (j * width + first) * size};
      loop(to, operands, static_cast<std::size_t>(stop - first));
    }
  };
  call.share(width / block, static_cast<double>(count * block),
             [&](std::int64_t first, std::int64_t stop) {
               apply_columns(combine.on_host[call.unit], first * block, stop * block);
             });
  apply_columns(combine.on_host.plain, width / block * block, width);
}

/// A scatter that combines Ts by `Op`, or replaces them if that is void. Updates go to scattered
/// places in an order that matters, so one thread applies them all.
template <class T, class Op>
host_routine host_scatter(const node& x) {
  return [bytes = x.bytes(), count = x.operands[1]->count(), width = row_of_scatter(x),
          combine = x.function(),
          are_long = x.operands[1]->type == dtype::s64](const routine_call& call) {
    call.share(call.result == call.operands[0] ? 0 : bytes, 1,
               [&](std::int64_t first, std::int64_t stop) {
                 std::memcpy(call.result + first, call.operands[0] + first,
                             static_cast<std::size_t>(stop - first));
               });
    const auto apply_all = [&](const auto* positions) {
      if (width > 1) return scatter_rows(call, *combine, positions, count, width);
      T* const y = call.result_as<T>();
      const T* const updates = call.operand<T>(2);
      for (std::int64_t j = 0; j < count; ++j) {
        if constexpr (std::is_void_v<Op>) {
          if (positions[j] >= 0) std::memcpy(y + positions[j], updates + j, sizeof(T));
        } else {
          const auto element = flat_tile<T>(y + positions[j], 1);
          const auto update = flat_tile<T>(updates + j, 1);
          y[positions[j]] =
              canonical(static_cast<T>(Op::reference(element, update).data_element(0)));
        }
      }
    };
    are_long ? apply_all(call.operand<std::int64_t>(1)) : apply_all(call.operand<std::int32_t>(1));
  };
}

/// Adds `count` values to `Copies` counters for each bin. With several, equal values in a row do
/// not wait for each other.
template <std::size_t Copies, class T>
void count_into(std::uint32_t* counters, const index_rule& rule, const T* values,
                std::int64_t count) {
  const auto bins = static_cast<std::uint64_t>(rule.extent);
  const auto add = [&](T value, std::size_t copy) {
    const auto bin = static_cast<std::uint64_t>(
        static_cast<std::int64_t>(value));  // NOLINT(*-signed-char-misuse)
    if (bin >= bins) {
      constexpr auto greatest =
          static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
      rule.refuse(static_cast<std::int64_t>(std::is_signed_v<T> ? bin : std::min(bin, greatest)));
    }
    ++counters[bin * Copies + copy];
  };
  const T* const stop = values + count;
  for (; stop - values >= std::int64_t{Copies}; values += Copies) {
#pragma GCC unroll 4
    for (std::size_t copy = 0; copy < Copies; ++copy) add(values[copy], copy);
  }
  for (; values != stop; ++values) add(*values, 0);
}

template <class T>
host_routine host_histogram(const node& x) {
  return [rule = std::get<histogram_job>(x.as<routine_node>()->does).rule,
          count = x.operands[0]->count()](const routine_call& call) {
    constexpr std::size_t copies = 4;
    auto* const counts = call.result_as<std::uint32_t>();
    std::fill_n(counts, rule.extent, 0);

    // Counters of its own must cost a part far less than its values do.
    const std::int64_t parts = std::min<std::int64_t>(count / rule.extent / 32, call.threads);
    if (parts == 0) return count_into<1>(counts, rule, call.operand<T>(0), count);
    std::mutex adding;
    call.share(parts, 4. * static_cast<double>(count) / static_cast<double>(parts),
               [&](std::int64_t first, std::int64_t stop) {
                 std::vector<std::uint32_t> own(copies * static_cast<std::size_t>(rule.extent));
                 const std::int64_t start = count * first / parts;
                 count_into<copies>(own.data(), rule, call.operand<T>(0) + start,
                                    count * stop / parts - start);
                 const std::lock_guard lock(adding);
                 for (std::size_t i = 0; i < own.size(); ++i) counts[i / copies] += own[i];
               });
  };
}

}  // namespace samebits::detail
