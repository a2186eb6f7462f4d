#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/device_stage.hpp"
#include "samebits/codegen/writers/statements.hpp"

namespace samebits::detail {

/// One kernel of a routine. Most are a call of a function of kernels/, whose arguments are given
/// here in their order, under macros that say what it works on.
class routine_kernel {
 public:
  /// No index in it is greater than a few times `largest_index`.
  routine_kernel(device_stage& of, std::int64_t largest_index) : source(of.device), of_(of) {
    constexpr double slack = 1 << 24;
    source.texts = of.texts;
    source.note_index(2 * static_cast<double>(largest_index) + slack);
  }

  kernel_source source;

  template <class Value>
  routine_kernel& define(std::string_view name, const Value& value) {
    macros_ += format("#define {} {}\n", name, value);
    return *this;
  }

  routine_kernel& define_type(std::string_view name, dtype type) {
    return define(name, facts(type).opencl);
  }

  /// ELEMENT, FOLD and CANONICAL. Without a function, FOLD takes its second operand.
  routine_kernel& define_fold(dtype type, const op* function) {
    const std::string operands[] = {"(a)", "(b)"};
    const block_value computed{"", {}, type, function != nullptr};
    return define_type("ELEMENT", type)
        .define("FOLD(a, b)",
                format("({})", function ? of_.device.face_of(*function)(operands) : "b"))
        .define("CANONICAL(x)", computed.exact("(x)"));
  }

  /// Adds a buffer to the parameters, and gives the pointer to its first element.
  std::string pointer(const routine_buffer& x, bool is_written) {
    const std::string name = source.add_buffer(x.id, x.type, is_written, false);
    const std::string start = format("{0} + {0}_base", name);
    return x.offset == 0 ? start : format("{} + {}", start, source.number("offset", x.offset));
  }

  routine_kernel& reads(const routine_buffer& x) { return passes(pointer(x, false)); }
  routine_kernel& writes(const routine_buffer& x) { return passes(pointer(x, true)); }

  template <class... Numbers>
  routine_kernel& numbers(Numbers... values) {
    (passes(source.number("number", values)), ...);
    return *this;
  }

  template <class... Numbers>
  routine_kernel& divisors(Numbers... values) {
    (passes(source.divisor("divisor", values)), ...);
    return *this;
  }

  routine_kernel& word(std::uint32_t bits) {
    const std::string name = source.name("word");
    source.add_parameter("uint " + name,
                         number_argument{{reinterpret_cast<const char*>(&bits), sizeof bits}},
                         sizeof bits);
    return passes(name);
  }

  std::string arguments() const { return join(arguments_, ", "); }

  routine_kernel& checks(const index_rule& rule) {
    source.add_rule(rule);
    return passes("faults, fault");
  }

  routine_kernel& shares(dtype type, std::int64_t count) {
    const std::string name = source.name("shared");
    source.add_local_array(type, name, std::max<std::int64_t>(count, 1));
    return passes(name);
  }

  /// Calls `function` in each item of so many work groups.
  void call_in_groups(std::string_view function, std::int64_t groups, std::int64_t group) {
    define("GROUP", group);
    run_in_groups(format("{}({});\n", function, arguments()), groups, group);
  }

  /// Calls `function` once with each number below `count` before its other arguments. Each call
  /// works on about so many `elements`.
  void call_for_each(std::string_view function, std::int64_t count, std::int64_t elements = 1) {
    run_for_each(format("{}(item, {});\n", function, arguments()), count, elements);
  }

  void run_in_groups(const std::string& code, std::int64_t groups, std::int64_t group) {
    constexpr std::int64_t vector_lanes = 16;
    const launch_shape launch{groups * group, group, vector_lanes};
    std::string body = source.local_declarations() + code + source.last_statements();
    const std::string parameters = source.close_parameters(max_elements, body);
    of_.kernels.push_back(linked_kernel(of_.context, std::move(source), launch, macros_,
                                        kernel_function(launch, parameters, body)));
  }

  /// Runs `code` for each `item` below `count`. A CPU's work item takes many.
  void run_for_each(const std::string& code, std::int64_t count, std::int64_t elements = 1) {
    const std::string items = source.number("items", count);
    if (of_.device.gpu()) {
      const std::int64_t group =
          std::min<std::int64_t>(of_.device.usual_group, elements > 16 ? 64 : 256);
      return run_in_groups(
          format("const sb_index item = get_global_id(0);\nif (item >= {}) return;\n{}", items,
                 code),
          divide_up(count, group), group);
    }
    constexpr std::int64_t elements_for_each_item = 16384;
    const std::int64_t each = divide_up(elements_for_each_item, elements);
    run_in_groups(
        format("const sb_index first = get_global_id(0) * {0};\n"
               "for (sb_index item = first; item < min(first + {0}, {1}); ++item) {\n{2}}\n",
               source.number("each", each), items, code),
        divide_up(count, each), 1);
  }

 private:
  routine_kernel& passes(std::string argument) {
    arguments_.push_back(std::move(argument));
    return *this;
  }

  device_stage& of_;
  std::string macros_;
  vector<std::string> arguments_;
};

/// Writes the kernel that sets `count` integers to 0.
inline void write_zeros(device_stage& of, const routine_buffer& to, std::int64_t count) {
  routine_kernel k(of, count);
  k.run_for_each(format("({})[item] = 0;\n", k.pointer(to, true)), count);
}

}  // namespace samebits::detail
