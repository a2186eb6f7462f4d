#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/fourier.hpp"
#include "samebits/graph/fourier_stages.hpp"
#include "samebits/support/float_environment.hpp"

namespace samebits::detail {

/// Writes the kernel of one pass of a Fourier transform. A work group takes a few columns through
/// the pass's stages, and hands them from each stage to the next in local memory. A pass of one
/// stage needs none, and an item takes one column.
class fourier_pass_writer {
 public:
  /// `is_first` and `is_last` say whether `from` is the routine's operand, and `to` its result.
  struct ends {
    routine_buffer from;
    routine_buffer to;
    bool is_first;
    bool is_last;
  };

  fourier_pass_writer(device_stage& of, const fourier_job& job, const fourier_pass& pass,
                      const ends& between)
      : of_(of),
        job_(job),
        pass_(pass),
        ends_(between),
        kernel_(of, 2 * job.over.count()),
        across_(job.over.length / pass.size),
        columns_(job.over.lines() * across_) {}

  /// A work group holds at most `capacity` elements.
  void write(const routine_buffer& twiddles, std::int64_t capacity) && {
    std::string code = declarations(twiddles);
    if (pass_.stages.size() == 1) {
      code += "const sb_index column = item;\nconst int j = 0;\n" + find_column() +
              format("float2 v[{0}];\nfloat2 y[{0}];\n", pass_.size) + compute(0, "y") +
              store(0, "y");
      return kernel_.run_for_each(code, columns_, pass_.size);
    }

    // Columns that are whole lines need no neighbours for their accesses to coalesce.
    constexpr std::int64_t least_elements = 1024;
    const std::int64_t elements = are_rows() ? std::min(capacity, least_elements) : capacity;
    held_ = power_of_two_within(std::max<std::int64_t>(elements / pass_.size, 1));
    group_ = std::clamp(power_of_two_from(divide_up(held_ * pass_.size, 16)), device_stage::warp,
                        of_.group());
    kernel_.source.add_local_array(dtype::u64, "memory", held_ * pitch());
    code += "__local float2* const shared = (__local float2*)memory;\n";
    for (std::size_t s = 0; s < pass_.stages.size(); ++s) code += stage_in_group(s);
    kernel_.run_in_groups(code, divide_up(columns_, held_), group_);
  }

 private:
  using form = fourier_job::form;
  static constexpr std::int64_t largest_unrolled = 16;

  bool are_rows() const { return across_ == 1 && job_.over.inner == 1; }
  std::int64_t radix(std::size_t s) const { return pass_.stages[s].radix; }

  /// A stage's span within the pass.
  std::int64_t span(std::size_t s) const { return pass_.stages[s].span / pass_.span(); }

  /// From one column to the next in local memory. It is odd, and a gap follows every 16 elements,
  /// so that neighbouring items meet different banks.
  std::int64_t pitch() const { return (pass_.size + pass_.size / 16) | 1; }

  std::string each(std::size_t s) const {
    return radix(s) <= largest_unrolled ? "sb_taps" : "sb_each_rolled";
  }

  std::string declarations(const routine_buffer& twiddles) {
    std::string code =
        format("__global const float* const from = {};\n", kernel_.pointer(ends_.from, false));
    code += format("__global float* const to = {};\n", kernel_.pointer(ends_.to, true));
    code += format("__global const float2* const twiddles = (__global const float2*)({});\n",
                   kernel_.pointer(twiddles, false));
    const bool has_inner = job_.over.inner > 1;
    code += format("const sb_index inner = {};\n",
                   has_inner ? kernel_.source.number("inner", job_.over.inner) : "1");
    if (has_inner) by_inner_ = kernel_.source.divisor("by_inner", job_.over.inner);
    if (pass_.stages.size() > 1) last_column_ = kernel_.source.number("last_column", columns_ - 1);
    return code;
  }

  /// Column number `column` is number `place` of the line (outer, i), and starts at element `phase`
  /// of the transforms that the earlier passes have made.
  std::string find_column() const {
    return format(by_inner_.empty() ? "const sb_index i = 0;\nconst sb_unsigned rest = column;\n"
                                    : "const sb_index i = sb_remainder(column, {0});\n"
                                      "const sb_unsigned rest = sb_quotient(column, {0});\n",
                  by_inner_) +
           format(
               "const sb_index outer = rest / {0}u;\nconst sb_index place = rest % {0}u;\n"
               "const sb_index phase = (sb_unsigned)place % {1}u;\n",
               across_, pass_.span());
  }

  /// Element n of the line, in memory.
  std::string loaded() const {
    const form is = ends_.is_first ? job_.is : form::forward;
    const std::int64_t length = job_.over.length;
    const std::string at =
        format("(outer * {} + {}) * inner + i", ends_.is_first ? job_.operand_length() : length,
               is == form::to_real ? format("min(n, {} - n)", length) : "n");
    if (is == form::from_real) return format("(float2)(from[{}], 0.0f)", at);
    const std::string z = format(
        ends_.from.is_aligned ? "((__global const float2*)from)[{}]" : "vload2({}, from)", at);
    if (is == form::to_real) return format("sb_hermitian({}, n, {}).yx", z, length);
    return is == form::inverse ? z + ".yx" : z;
  }

  /// Stores `z` as element n of the line.
  std::string stored(std::string z) const {
    const form is = ends_.is_last ? job_.is : form::forward;
    const std::int64_t length = ends_.is_last ? job_.result_length() : job_.over.length;
    const std::string at = format("(outer * {} + n) * inner + i", length);
    if (ends_.is_last && job_.is_inverse()) {
      const float scale = in_default_environment(
          [](std::int64_t n) { return 1 / static_cast<float>(n); }, job_.over.length);
      z = format("sb_scaled({}.yx, {})", z, literal(dtype::f32, to_bits(scale)));
    }
    if (ends_.is_last) z = format("sb_canonical_complex({})", z);
    if (is == form::to_real) return format("to[{}] = {}.x;\n", at, z);
    const std::string store = format(
        ends_.to.is_aligned ? "((__global float2*)to)[{0}] = {1};\n" : "vstore2({1}, {0}, to);\n",
        at, z);
    return is == form::from_real ? format("if (n < {}) {}", length, store) : store;
  }

  /// Butterfly j of stage s, by way of the array v, into `y`.
  std::string compute(std::size_t s, const std::string& y) const {
    const fourier_stage& stage = pass_.stages[s];
    std::string load = format("const int m = j + r * {};\n", pass_.size / stage.radix);
    load += s > 0 ? format("v[r] = shared[c * {} + m + m / 16u];\n", pitch())
                  : format("const sb_index n = place + m * (sb_index){};\nv[r] = {};\n", across_,
                           loaded());
    if (stage.span > 1) {
      load += format(
          "if (r > 0) v[r] = sb_twiddled(v[r], twiddles[r * (sb_index){} + j % {}u * {} + "
          "phase]);\n",
          stage.span, span(s), pass_.span());
    }
    return governed(format("{}(r, {})", each(s), stage.radix), load) +
           (stage.radix % 2 == 0 ? format("sb_butterfly{}(v, 1, {}, 1);\n", stage.radix, y)
                                 : format("sb_odd_butterfly({}, {}, v, {}, twiddles + {})\n",
                                          each(s), stage.radix, y, stage.roots));
  }

  std::string store(std::size_t s, const std::string& y) const {
    std::string one =
        format("const int m = j / {0}u * {1} + j % {0}u + r * {0};\n", span(s), span(s) * radix(s));
    one += s + 1 < pass_.stages.size()
               ? format("shared[c * {} + m + m / 16u] = {}[r];\n", pitch(), y)
               : format("const sb_index n = (place - phase) * {} + phase + m * (sb_index){};\n",
                        pass_.size, pass_.span()) +
                     stored(y + "[r]");
    return governed(format("{}(r, {})", each(s), radix(s)), one);
  }

  /// An item takes butterfly j of the group's column c, and perhaps more in further turns.
  /// Whichever of the two is nearer in global memory changes from item to item.
  std::string stage_in_group(std::size_t s) const {
    const bool is_last = s + 1 == pass_.stages.size();
    const bool j_is_nearer = are_rows() || (is_last && pass_.span() == 1 && job_.over.inner == 1);
    const std::int64_t butterflies = pass_.size / radix(s);
    const std::int64_t turns = divide_up(held_ * butterflies, group_);
    const auto in_turns = [&](const std::string& statements) {
      return repeat("t", turns,
                    format("const uint w = t * {} + get_local_id(0);\nif (w >= {}) continue;\n",
                           group_, held_ * butterflies) +
                        format(j_is_nearer ? "const int j = w % {0}u;\nconst int c = w / {0}u;\n"
                                           : "const int j = w / {1}u;\nconst int c = w % {1}u;\n",
                               butterflies, held_) +
                        format("const sb_index wanted = get_group_id(0) * {} + c;\nconst sb_index "
                               "column = min(wanted, {});\n",
                               held_, last_column_) +
                        find_column() + statements);
    };
    const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
    std::string code = format("float2 y[{}][{}];\n", turns, radix(s));
    code += in_turns(format("float2 v[{}];\n", radix(s)) + compute(s, "y[t]"));
    if (s > 0 && !is_last) code += barrier;
    code += in_turns((is_last ? "if (wanted != column) continue;\n" : "") + store(s, "y[t]"));
    return format("{\n{}}\n{}", code, is_last ? "" : barrier);
  }

  device_stage& of_;
  const fourier_job& job_;
  const fourier_pass& pass_;
  ends ends_;
  routine_kernel kernel_;
  std::int64_t across_;    // the columns of a line
  std::int64_t columns_;   // of all lines
  std::int64_t held_ = 1;  // the columns of a work group
  std::int64_t group_ = 1;
  std::string by_inner_;
  std::string last_column_;
};

/// Writes the kernel that fills a table of twiddles, laid out as graph/fourier_stages.hpp says. Its
/// divisors are constants, since a division of longs is slow.
inline routine_buffer write_twiddles(device_stage& of, const vector<fourier_stage>& stages) {
  const std::int64_t count = twiddle_count(stages);
  const routine_buffer table = of.scratch(dtype::f32, 2 * count);
  if (stages.size() == 1 && stages[0].radix % 2 == 0) return table;

  routine_kernel k(of, 2 * count);
  std::string code = "float2 w = 0.0f;\n";
  for (const fourier_stage& s : stages) {
    if (s.span > 1) {
      code += format(
          "if (item >= {0} && item < {1}) w = sb_unit_root((ulong)(item / {0}) * (item % {0}), "
          "{1});\n",
          s.span, s.span * s.radix);
    }
    if (s.radix % 2 == 1) {
      code += format("if (item >= {0} && item < {0} + {1}) w = sb_unit_root(item - {0}, {1});\n",
                     s.roots, s.radix);
    }
  }
  k.run_for_each(code + format("vstore2(w, item, {});\n", k.pointer(table, true)), count, 16);
  return table;
}

SAMEBITS_INLINE void write_fourier(device_stage& of) {
  of.texts = {kernels::fourier};
  const auto& job = of.job<fourier_job>();
  const vector<fourier_stage> stages = fourier_stages(job.over.length);
  const routine_buffer twiddles = write_twiddles(of, stages);

  // An element takes 8 bytes, and a little for the gaps. Unless one pass does all, a work group
  // takes 16 columns, which are a whole cache line.
  const std::int64_t capacity =
      std::min(16 * of.group(), power_of_two_within(of.device.local_bytes / 10));
  const bool is_one_pass = job.over.length * std::min<std::int64_t>(job.over.inner, 4) <= capacity;
  const vector<fourier_pass> passes =
      fourier_passes(stages, is_one_pass ? capacity : capacity / 16);

  const auto between = [&](std::size_t least_passes) {
    return of.scratch(dtype::f32, passes.size() >= least_passes ? 2 * job.over.count() : 0);
  };
  const std::array copies{between(2), between(3)};
  for (std::size_t p = 0; p < passes.size(); ++p) {
    const bool is_last = p + 1 == passes.size();
    const fourier_pass_writer::ends ends{p == 0 ? of.operand(0) : copies[1 - p % 2],
                                         is_last ? of.result() : copies[p % 2], p == 0, is_last};
    fourier_pass_writer(of, job, passes[p], ends).write(twiddles, capacity);
  }
}

}  // namespace samebits::detail
