#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/core/dtype.hpp"
#include "samebits/support/text.hpp"
#include "samebits/support/vector.hpp"

// The loops, conditions and variables from which a kernel's text is put together.

namespace samebits::detail {

/// How many rows and lanes of a block have values of their own. A count of 1 means one for all.
struct block_shape {
  std::int64_t rows = 1;
  std::int64_t lanes = 1;

  std::int64_t count() const { return rows * lanes; }
  friend bool operator==(const block_shape&, const block_shape&) = default;
};

/// The shape of a value that is computed from values of these shapes.
inline block_shape covering(const block_shape& a, const block_shape& b) {
  return {std::max(a.rows, b.rows), std::max(a.lanes, b.lanes)};
}

/// What a loop is for. kernels/*_loops.cl say what each kind of device makes of that.
enum class loop : std::uint8_t {
  plain,
  lanes,   ///< To be vectorised.
  taps,    ///< Short, and within a loop over lanes.
  scalar,  ///< Over lanes, but quicker one at a time than in vectors.
  rare,    ///< Seldom run, and so to be kept small.
};

inline std::string_view macro_of(loop kind) {
  switch (kind) {
    case loop::lanes: return "sb_lanes";
    case loop::taps: return "sb_taps";
    case loop::scalar: return "sb_one_by_one";
    case loop::rare: return "sb_rarely";
    case loop::plain: break;
  }
  return "sb_each";
}

/// `head`, and then `body`, in braces unless it is one line.
inline std::string governed(const std::string& head, const std::string& body) {
  const bool is_one_line = body.find('\n') + 1 == body.size();
  return format(is_one_line ? "{} {}" : "{} {\n{}}\n", head, body);
}

/// Statements, run for each `counter` below `count`.
inline std::string repeat(std::string_view counter, std::int64_t count, const std::string& body,
                          loop kind = loop::plain) {
  return governed(format("{}({}, {})", macro_of(kind), counter, count), body);
}

/// Statements, run for each row `r` and lane `l` of `over`.
inline std::string repeat(const block_shape& over, std::string body, loop of_lanes = loop::lanes) {
  if (over.lanes > 1) body = repeat("l", over.lanes, body, of_lanes);
  return over.rows > 1 ? repeat("r", over.rows, body) : body;
}

/// The same for rows that lie between the lanes in memory, as a pixel's channels do. A CPU's
/// compiler turns such a loop into whole loads or stores, and shuffles.
inline std::string repeat_interleaved(const block_shape& over, std::string body) {
  if (over.rows > 1) body = repeat("r", over.rows, body, loop::taps);
  return repeat({1, over.lanes}, body);
}

inline std::string when(const vector<std::string>& conditions, const std::string& body) {
  return conditions.empty() ? body : governed(format("if ({})", join(conditions, " && ")), body);
}

inline std::string either(const std::string& condition, const std::string& then,
                          const std::string& otherwise) {
  return format("if ({}) {\n{}} else {\n{}}\n", condition, then, otherwise);
}

inline std::string assignment(const std::string& to, const std::string& from) {
  return format("{} = {};\n", to, from);
}

inline std::string literal(dtype type, std::uint64_t bits) {
  const std::size_t size = facts(type).size;
  return format("as_{}(({}){})", facts(type).opencl, facts(bits_of_size(size)).opencl,
                hex(bits, size));
}

/// A variable of a kernel: a scalar, or a private array with an element for each row and lane.
struct block_value {
  std::string name;
  block_shape shape{};
  dtype type = dtype::s64;
  bool is_computed = false;  ///< Its NaNs stand for the canonical one, whatever their bits.

  std::string at(std::string_view row = "r", std::string_view lane = "l") const {
    if (shape.count() == 1) return name;
    if (shape.rows == 1 || shape.lanes == 1)
      return format("{}[{}]", name, shape.rows == 1 ? lane : row);
    return format("{}[{} * {} + {}]", name, row, shape.lanes, lane);
  }

  /// `at`, in loops that run over `loops` alone.
  std::string within(const block_shape& loops) const {
    return at(loops.rows > 1 ? "r" : "0", loops.lanes > 1 ? "l" : "0");
  }

  /// `element`, which is one of its own, with the bits that a store must give.
  std::string exact(const std::string& element) const {
    if (!is_computed || !is_floating(type)) return element;
    return format("sb_canonical_{}({})", facts(type).name, element);
  }

  /// The statements that set each of its elements to `text`.
  std::string set_to(const std::string& text) const {
    return repeat(shape, assignment(at(), text));
  }
};

/// `code`, with each line indented by the braces that are open there.
inline std::string indented(std::string_view code) {
  std::string text;
  std::size_t depth = 1;
  for (std::size_t end = 0; (end = code.find('\n')) != code.npos; code.remove_prefix(end + 1)) {
    const std::string_view line = code.substr(0, end);
    if (line.starts_with('}')) --depth;
    text.append(2 * depth, ' ').append(line) += '\n';
    if (line.ends_with('{')) ++depth;
  }
  return text;
}

}  // namespace samebits::detail
