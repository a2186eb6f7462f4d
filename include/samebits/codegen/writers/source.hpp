#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/kernel.hpp"
#include "samebits/codegen/profile.hpp"
#include "samebits/codegen/writers/statements.hpp"
#include "samebits/support/small_map.hpp"

namespace samebits::detail {

/// What the parts of one kernel's source share: names, parameters, memory and the width of indices.
class kernel_source {
 public:
  explicit kernel_source(const device_profile& on) : device(on), is_for_gpu(on.gpu()) {}

  const device_profile& device;
  const bool is_for_gpu;
  vector<std::string_view> texts;  ///< Files of kernels/ that it calls, beyond the common library.

  void link(std::string_view file) {
    const auto is_it = [&](std::string_view text) { return text.data() == file.data(); };
    if (std::none_of(texts.begin(), texts.end(), is_it)) texts.push_back(file);
  }

  std::string name(std::string_view stem) { return format("{}{}", stem, names_++); }

  /// Adds a parameter, and with it what the runtime is to pass, which takes `bytes`.
  void add_parameter(const std::string& declaration, kernel_argument argument, std::int64_t bytes) {
    constexpr std::size_t widest_line = 86;
    const std::size_t column = parameters_.size() - (parameters_.rfind('\n') + 1);
    if (!parameters_.empty())
      parameters_ += column + declaration.size() > widest_line ? ",\n    " : ", ";
    parameters_ += declaration;
    made_.arguments.push_back(std::move(argument));
    made_.argument_bytes = round_up(made_.argument_bytes, bytes) + bytes;
  }

  /// Adds a pointer, and after it a base that the kernel must add to it. Returns its name.
  std::string add_buffer(const buffer_id& buffer, dtype type, bool is_written, bool is_restricted) {
    std::string made = name(is_written ? "out" : "in");
    add_parameter(format("__global {}{}* {}{}", is_written ? "" : "const ", facts(type).opencl,
                         is_restricted ? "restrict " : "", made),
                  buffer_argument{buffer, is_written}, size_of(dtype::u64));
    add_parameter(format("long {}_base", made), base_argument{buffer, type}, size_of(dtype::s64));
    return made;
  }

  /// The number by which the kernel reports an index that breaks `rule`. The first adds the
  /// parameters `faults` and `fault`, which `sb_report` takes.
  std::size_t add_rule(const index_rule& rule) {
    if (made_.rules.empty()) {
      add_parameter("__global uint* faults", fault_page_argument{}, size_of(dtype::u64));
      add_parameter("uint2 fault", fault_place_argument{}, size_of(dtype::u64));
    }
    made_.rules.push_back(rule);
    return made_.rules.size() - 1;
  }

  /// The name of a new parameter that holds `n`. Extents, strides and offsets are all parameters,
  /// so that a new size builds nothing.
  std::string number(std::string_view stem, std::int64_t n) {
    return add_number({name(stem), n, false});
  }

  /// The same for a number that `sb_quotient` and `sb_remainder` divide by.
  std::string divisor(std::string_view stem, std::int64_t n) {
    return add_number({name(stem), n, true});
  }

  /// A new variable, whose declaration is appended to `code`.
  block_value declare(std::string& code, dtype type, const block_shape& over, bool is_computed) {
    block_value made{name("v"), over, type, is_computed};
    code += over.count() == 1 ? format("{} {};\n", facts(type).opencl, made.name)
                              : format("{} {}[{}];\n", facts(type).opencl, made.name, over.count());
    made_.private_bytes += over.count() * size_of(type);
    return made;
  }

  /// An array that is dead once its reduction is done, and which later reductions use again. A CPU
  /// has little private memory; on a GPU it is registers, and the compiler does this itself.
  block_value workspace(std::string& code, dtype type, const block_shape& over, bool is_computed) {
    if (is_for_gpu) return declare(code, type, over, is_computed);
    std::string& known = workspaces_[{type, over.count()}];
    if (known.empty()) known = declare(code, type, over, is_computed).name;
    return {known, over, type, is_computed};
  }

  /// Calls write(), whose statements will stand in braces, with the workspaces that it declares.
  template <class Write>
  void in_braces(Write write) {
    const auto outer = workspaces_;
    write();
    workspaces_ = outer;
  }

  void note_index_array(const block_shape& over) { private_indices_ += over.count(); }

  /// Some index may be as large as `magnitude`.
  void note_index(double magnitude) { has_long_indices_ |= std::abs(magnitude) >= 0x7fff0000; }
  bool has_long_indices() const { return has_long_indices_; }

  /// Reductions take turns with one piece of local memory, called `scratch`.
  void need_local_bytes(std::int64_t bytes) {
    scratch_bytes_ = std::max(scratch_bytes_, round_up(bytes, size_of(dtype::u64)));
  }
  bool has_scratch() const { return scratch_bytes_ > 0; }

  /// An array in local memory, aligned for any vector.
  void add_local_array(dtype type, std::string_view name, std::int64_t count) {
    constexpr std::int64_t alignment = 128;
    local_arrays_ += format("__local {} {}[{}] __attribute__((aligned({})));\n", facts(type).opencl,
                            name, count, alignment);
    made_.local_bytes += round_up(count * size_of(type), alignment);
  }

  std::string local_declarations() const {
    if (scratch_bytes_ == 0) return local_arrays_;
    return local_arrays_ + format("__local ulong scratch[{}];\n", scratch_bytes_ / 8);
  }

  /// What must follow a kernel's work.
  std::string last_statements() {
    if (!device.is_llvmpipe) return {};
    const auto rule = [&](const char* complaint) {
      return add_rule({.who = "run", .extent = 0, .complaint = complaint});
    };
    const std::size_t loops = rule(
        "llvmpipe cut a kernel's loops short, after 65,535 turns; use smaller tensors, or another "
        "device");
    const std::size_t rounding = rule(
        "llvmpipe keeps the rounding mode under which OpenCL was first used; set yours after that");
    return format("sb_report_cut_loops({0}, {1})\nsb_report_rounding({0}, {2})\n",
                  number("three", 3), loops, rounding);
  }

  /// The list of parameters. Numbers come last, since only now is their width known. Those that
  /// would take it past `most_bytes` become constants, which are put before `code`.
  std::string close_parameters(std::int64_t most_bytes, std::string& code) {
    for (const fixed_number& n : numbers_) {
      const std::string bytes = bytes_of(n);
      const std::string declaration = format(n.divides ? "sb_divisor {}" : "sb_index {}", n.name);
      if (made_.argument_bytes + 2 * std::ssize(bytes) <= most_bytes) {
        add_parameter(declaration, number_argument{bytes}, std::ssize(bytes));
      } else {
        code.insert(0, format("const {} = {};\n", declaration, literal_of(n)));
      }
    }
    return parameters_;
  }

  /// The kernel, with all but its source and its sizes of launch.
  kernel finish() && {
    made_.local_bytes += scratch_bytes_;
    made_.private_bytes += private_indices_ * (has_long_indices_ ? 8 : 4);
    return std::move(made_);
  }

 private:
  struct fixed_number {
    std::string name;
    std::int64_t value;
    bool divides;
  };

  std::string add_number(fixed_number n) {
    note_index(static_cast<double>(n.value));
    return numbers_.emplace_back(std::move(n)).name;
  }

  /// A 32-bit divisor brings the multiplier and the shift that divide by it.
  static std::array<std::uint32_t, 4> words_of_divisor(std::int64_t divisor) {
    const auto d = static_cast<std::uint64_t>(divisor);
    const auto shift = static_cast<std::uint32_t>(std::bit_width(d - 1));
    const auto multiplier =
        static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - d) << 32) / d + 1);
    return {static_cast<std::uint32_t>(d), multiplier, shift, 0};
  }

  std::string bytes_of(const fixed_number& n) const {
    const auto bytes = [](const auto& x) {
      return std::string(reinterpret_cast<const char*>(&x), sizeof x);
    };
    if (has_long_indices_) return bytes(n.value);
    return n.divides ? bytes(words_of_divisor(n.value)) : bytes(static_cast<std::int32_t>(n.value));
  }

  std::string literal_of(const fixed_number& n) const {
    if (has_long_indices_ || !n.divides) return format("{}", n.value);
    const auto words = words_of_divisor(n.value);
    return format("(sb_divisor)({}u, {}u, {}u, 0u)", words[0], words[1], words[2]);
  }

  kernel made_;
  std::size_t names_ = 0;
  std::string parameters_;
  vector<fixed_number> numbers_;
  small_map<std::pair<dtype, std::int64_t>, std::string> workspaces_;
  std::string local_arrays_;
  std::int64_t scratch_bytes_ = 0;
  bool has_long_indices_ = false;
  std::int64_t private_indices_ = 0;
};

}  // namespace samebits::detail
