#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/core/dtype.hpp"
#include "samebits/core/text.hpp"

namespace samebits::detail {

/// Each program has one kernel, of this name.
inline constexpr std::string_view kernel_name = "fused";

/// How many rows and lanes of a block have values of their own. A count of 1 means one for all.
struct spread {
  std::int64_t rows = 1;
  std::int64_t lanes = 1;

  std::int64_t count() const { return rows * lanes; }
  friend bool operator==(const spread&, const spread&) = default;
  friend spread operator|(const spread& a, const spread& b) {
    return {std::max(a.rows, b.rows), std::max(a.lanes, b.lanes)};
  }
};

/// Statements, run for each `counter` below `count`.
inline std::string repeat(std::string_view counter, std::int64_t count, const std::string& body,
                          std::string_view loop = "sb_each") {
  const bool one_line = body.find('\n') + 1 == body.size();
  return format(one_line ? "{}({}, {}) {}" : "{}({}, {}) {\n{}}\n", loop, counter, count, body);
}

/// Statements, run for each row `r` and lane `l` of `over`.
inline std::string repeat(const spread& over, std::string body) {
  if (over.lanes > 1) body = repeat("l", over.lanes, body, "sb_lanes");
  return over.rows > 1 ? repeat("r", over.rows, body) : body;
}

inline std::string when(const std::vector<std::string>& conditions, const std::string& body) {
  if (conditions.empty()) return body;
  const bool one_line = body.find('\n') + 1 == body.size();
  return format(one_line ? "if ({}) {}" : "if ({}) {\n{}}\n", join(conditions, " && "), body);
}

/// A variable of a kernel: a scalar, or a private array with an element for each row and lane.
struct value {
  std::string name;
  detail::spread spread{};
  dtype type = dtype::s64;
  bool computed = false;  ///< Its NaNs stand for the canonical one, whatever their bits.

  std::string at(std::string_view row = "r", std::string_view lane = "l") const {
    if (spread.count() == 1) return name;
    if (spread.rows == 1 || spread.lanes == 1) {
      return format("{}[{}]", name, spread.rows == 1 ? lane : row);
    }
    return format("{}[{} * {} + {}]", name, row, spread.lanes, lane);
  }

  /// `at`, in loops that run over `loops` alone.
  std::string within(const detail::spread& loops) const {
    return at(loops.rows > 1 ? "r" : "0", loops.lanes > 1 ? "l" : "0");
  }

  /// `text`, which is one of its elements, with the bits that a store must give.
  std::string exact(const std::string& text) const {
    if (!computed || !is_floating(type)) return text;
    return format("sb_canonical_{}({})", facts(type).name, text);
  }
};

inline std::string literal(dtype type, std::uint64_t bits) {
  const std::size_t size = facts(type).size;
  return format("as_{}(({}){})", facts(type).opencl, facts(bits_of_size(size)).opencl,
                hex(bits, size));
}

/// A kernel argument whose value the plan fixes.
struct number_argument {
  std::string name;
  std::int64_t value;
  bool divisor = false;

  /// Its bytes. A 32-bit divisor brings the multiplier and the shift that divide by it.
  std::string bytes(bool wide) const {
    if (wide) return {reinterpret_cast<const char*>(&value), sizeof value};
    std::uint32_t words[4] = {static_cast<std::uint32_t>(value)};
    if (divisor) {
      const auto d = static_cast<std::uint64_t>(value);
      words[2] = static_cast<std::uint32_t>(std::bit_width(d - 1));
      words[1] = static_cast<std::uint32_t>((((std::uint64_t{1} << words[2]) - d) << 32) / d + 1);
    }
    return {reinterpret_cast<const char*>(words), divisor ? sizeof words : sizeof words[0]};
  }
};

/// What the parts of one kernel's source share: names, arguments and the width of indices.
class kernel_source {
 public:
  explicit kernel_source(bool gpu) : gpu_(gpu) {}

  std::string name(std::string_view stem) { return format("{}{}", stem, names_++); }

  std::string number(std::string_view stem, std::int64_t n, bool divisor = false) {
    note_reach(static_cast<double>(n));
    numbers_.push_back({name(stem), n, divisor});
    return numbers_.back().name;
  }

  /// A new variable, whose declaration is appended to `code`.
  value declare(std::string& code, dtype type, const spread& over, bool computed) {
    value made{name("v"), over, type, computed};
    code += over.count() == 1 ? format("{} {};\n", facts(type).opencl, made.name)
                              : format("{} {}[{}];\n", facts(type).opencl, made.name, over.count());
    private_bytes_ += over.count() * size_of(type);
    return made;
  }

  /// An array that is dead once its reduction is done, and which later reductions use again. A CPU
  /// has little private memory; on a GPU it is registers, and the compiler does this itself.
  value workspace(std::string& code, dtype type, const spread& over, bool computed) {
    if (gpu_) return declare(code, type, over, computed);
    std::string& known = workspaces_[{type, over.count()}];
    if (known.empty()) known = declare(code, type, over, computed).name;
    return {known, over, type, computed};
  }

  void note_index_array(const spread& over) { private_indices_ += over.count(); }

  /// Some index may be as large as `magnitude`.
  void note_reach(double magnitude) { wide_ |= std::abs(magnitude) >= 0x7fff0000; }
  void need_scratch(std::int64_t bytes) { scratch_bytes_ = std::max(scratch_bytes_, bytes); }

  bool wide() const { return wide_; }
  const std::vector<number_argument>& numbers() const { return numbers_; }
  std::int64_t private_bytes() const { return private_bytes_ + private_indices_ * (wide_ ? 8 : 4); }
  std::int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  bool gpu_;
  std::size_t names_ = 0;
  std::map<std::pair<dtype, std::int64_t>, std::string> workspaces_;
  std::vector<number_argument> numbers_;
  bool wide_ = false;
  std::int64_t private_bytes_ = 0;
  std::int64_t private_indices_ = 0;
  std::int64_t scratch_bytes_ = 0;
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
