#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/generated/access.hpp"
#include "samebits/generated/cpu_loops.hpp"
#include "samebits/generated/gpu_loops.hpp"
#include "samebits/generated/long_index.hpp"
#include "samebits/generated/narrow_index.hpp"
#include "samebits/generated/rolled_loops.hpp"
#include "samebits/opencl/steps.hpp"

namespace samebits::detail {

/// Memory that a kernel reads or writes, as a plan knows it.
struct memory_use {
  enum class kind : std::uint8_t { input, output, temporary };

  kind is;
  std::size_t index;  ///< Among the inputs; else among the outputs and then the temporaries.
  dtype type;
  std::int64_t last;
  std::int64_t grain;
  bool aliased = false;  ///< The kernel both reads and writes this memory.
  bool written = false;
};

/// A kernel, with its arguments in the order of its parameters.
struct kernel_plan {
  std::string source;
  std::vector<memory_use> buffers;  ///< Each but a temporary is followed by its base position.
  std::vector<std::pair<std::size_t, dtype>> scalars;  ///< By slot.
  std::vector<std::string> numbers;                    ///< Their bytes.
  std::size_t items = 0;
  std::size_t group = 0;
  std::int64_t parameter_bytes = 0;
  std::int64_t private_bytes = 0;
  std::int64_t local_bytes = 0;
};

/// The libraries that kernels link against, for each width of index.
class kernel_libraries {
 public:
  explicit kernel_libraries(const device_profile& device) : narrow_(make_library(device.library)) {
    narrow_.add(loops_for(device));
    wide_ = narrow_;
    add_inlined(narrow_, kernels::narrow_index);
    add_inlined(wide_, kernels::long_index);
    for (linker* library : {&narrow_, &wide_}) add_inlined(*library, kernels::access);
  }

  const linker& operator[](bool wide) const { return wide ? wide_ : narrow_; }

 private:
  static std::string_view loops_for(const device_profile& device) {
    if (device.gpu()) return kernels::gpu_loops;
    return device.is_cpu ? kernels::cpu_loops : kernels::rolled_loops;
  }

  linker narrow_;
  linker wide_;
};

/// Turns a fused body into one kernel.
class emitter {
 public:
  /// `reads` has an entry for each step that reads memory, and `writes` one for each store.
  emitter(const fused& body, const device_profile& device,
          const std::map<std::size_t, memory_use>& reads, const std::vector<memory_use>& writes)
      : body_(body),
        device_(device),
        tiles_(tiler(body, device).choose()),
        source_(device.gpu()),
        root_(body.space, source_, {tiles_.rows, tiles_.lanes}),
        inputs_(body.steps.size()) {
    for (const memory_use& use : writes) outputs_.push_back(add_buffer(use));
    for (const auto& [id, use] : reads) {
      inputs_[id] = add_buffer(use);
      if (use.aliased) overwritten_.push_back(id);
    }
    for (std::size_t id = 0; id < body.steps.size(); ++id) {
      const node& x = *body.steps[id].source;
      if (body.steps[id].does != step::action::scalar) continue;
      inputs_[id].name = source_.name("c");
      plan_.scalars.emplace_back(x.as<constant_node>()->slot, x.type);
      add_parameter(format("{} {}", facts(x.type).opencl, inputs_[id].name), size_of(x.type));
    }
  }

  kernel_plan emit(const kernel_libraries& libraries) && {
    std::string code = write_body();
    for (const number_argument& number : source_.numbers()) {
      plan_.numbers.push_back(number.bytes(source_.wide()));
      add_parameter(format(number.divisor ? "sb_divisor {}" : "sb_index {}", number.name),
                    std::ssize(plan_.numbers.back()));
    }
    plan_.local_bytes = divide_up(source_.scratch_bytes(), 8) * 8;
    if (plan_.local_bytes > 0) {
      code = format("__local ulong scratch[{}];\n", plan_.local_bytes / 8) + code;
    }
    code =
        format("{}__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {\n{}}\n",
               users_.prototypes(), tiles_.group, kernel_name, parameters_, indented(code));
    if (const std::string own = users_.definitions(kernel_name); !own.empty()) {
      code += "\n#undef VECTOR_LANES\n" + own;
    }
    code = libraries[source_.wide()].definitions_for(code) + code;

    plan_.source = "#pragma OPENCL FP_CONTRACT OFF\n";
    if (device_.has_double) plan_.source += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (!device_.gpu()) plan_.source += format("#define VECTOR_LANES {}\n", tiles_.vector_lanes);
    plan_.source += '\n' + code;
    plan_.items = static_cast<std::size_t>(tiles_.items());
    plan_.group = static_cast<std::size_t>(tiles_.group);
    plan_.private_bytes = source_.private_bytes();
    return std::move(plan_);
  }

 private:
  void add_parameter(const std::string& declaration, std::int64_t bytes) {
    const std::size_t column = parameters_.size() - (parameters_.rfind('\n') + 1);
    if (!parameters_.empty()) parameters_ += column + declaration.size() > 86 ? ",\n    " : ", ";
    parameters_ += declaration;
    plan_.parameter_bytes = (divide_up(plan_.parameter_bytes, bytes) + 1) * bytes;
  }

  pointer add_buffer(const memory_use& use) {
    const auto [known, is_new] = pointers_.try_emplace({use.is, use.index});
    if (!is_new) return known->second;
    const std::string name = source_.name(use.written ? "out" : "in");
    plan_.buffers.push_back(use);
    add_parameter(format("__global {}{}* {}{}", use.written ? "" : "const ", facts(use.type).opencl,
                         use.aliased ? "" : "restrict ", name),
                  8);
    if (use.is != memory_use::kind::temporary) {
      add_parameter(format("long {}_base", name), 8);
      rebase_ += format("{0} += {0}_base;\n", name);
    }
    return known->second = {name, use.type, use.last, use.grain};
  }

  std::string write_body() {
    const std::string place = write_place();
    step_writer steps(body_, tiles_, device_, inputs_, users_);
    std::string code;
    for (const std::size_t id : overwritten_) {
      steps.provide(id, own_elements(inputs_[id], body_.steps[id].at).load(live_, code));
    }
    code += steps.write(0, root_);
    for (std::size_t i = 0; i < body_.stores.size(); ++i) {
      code += write_store(body_.stores[i], steps.value_of(body_.stores[i].value), outputs_[i]);
    }
    code = place + root_.preamble + code;
    if (device_.gpu()) return rebase_ + "const sb_index block = get_global_id(0);\n" + code;
    const std::string blocks = source_.number("blocks", tiles_.blocks());
    return format(
        "{0}const sb_index first = get_global_id(0) * {1};\n"
        "const sb_index stop = min(first + {1}, {2});\n"
        "for (sb_index block = first; block < stop; ++block) {\n{3}}\n",
        rebase_, tiles_.blocks_per_item, blocks, code);
  }

  /// Splits the number of the block into digits, and binds each axis to the block's first element.
  std::string write_place() {
    std::string code;
    std::string rest = "block";
    std::int64_t most = tiles_.items() * tiles_.blocks_per_item - 1;
    source_.note_reach(static_cast<double>(most));
    std::map<variable_id, std::vector<std::string>> terms;
    std::map<variable_id, atom> starts;
    for (const tiling::digit& d : tiles_.digits) {
      std::string digit = rest;
      std::int64_t highest = most;
      if (&d != &tiles_.digits.back()) {
        const std::string count =
            d.literal ? format("{}u", d.count) : source_.number("count", d.count, true);
        digit = format(d.literal ? "(sb_index)((sb_unsigned){} % {})" : "sb_remainder({}, {})",
                       rest, count);
        const std::string above = source_.name("rest");
        code += format(d.literal ? "const sb_index {} = (sb_unsigned){} / {};\n"
                                 : "const sb_index {} = sb_quotient({}, {});\n",
                       above, rest, count);
        rest = above;
        highest = d.count - 1;
        most /= d.count;
      }
      terms[d.axis].push_back(d.step == 1 ? digit : format("{} * {}", digit, d.step));
      const auto [start, is_new] = starts.try_emplace(d.axis, atom{{source_.name("i")}, 0, d.step});
      start->second.reach += highest * d.step;
    }

    std::vector<variable_id> axes = body_.axes;
    axes.insert(axes.end(), body_.reduced.begin(), body_.reduced.end());
    std::stable_partition(axes.begin(), axes.end(), [&](auto v) { return v != tiles_.lane_axis; });
    for (const variable_id v : axes) {
      affine index;
      if (starts.contains(v)) index = bind_start(v, starts[v], join(terms[v], " + "), code);
      if (v == tiles_.lane_axis) index.set(lane_atom, 1);
      if (v == tiles_.row_axis) index.set(row_atom, tiles_.row_step);
      root_.bind(v, index);
    }
    // The members of a team must all reach its barriers.
    if (tiles_.team > 1) return code;
    const std::string leave = device_.gpu() ? "return" : "continue";
    return code + format("if (!({})) {};\n", join(std::exchange(live_, {}), " && "), leave);
  }

  affine bind_start(variable_id v, atom start, std::string sum, std::string& code) {
    if (v == tiles_.lane_axis && tiles_.skewed) {
      affine row = body_.stores[0].at;
      row.set(v, 0);
      start.skew = root_.resolve(row);
      sum += format(" - (({}) & {})", root_.text(*start.skew), tiles_.lanes - 1);
    }
    code += format("const sb_index {} = {};\n", start.held.name, sum);
    if (v == tiles_.lane_axis || v == tiles_.row_axis || v == tiles_.digits.back().axis) {
      live_.push_back(format("{} < {}", start.held.name, root_.bound(v)));
    }
    first_[v] = start.held.name;
    return root_.add(std::move(start));
  }

  bool moves(const affine& at, variable_id v) const {
    return v != no_variable && body_.space.depends(at, v);
  }

  exact_access own_elements(const pointer& memory, const affine& at) {
    const spread over{moves(at, tiles_.row_axis) ? tiles_.rows : 1,
                      moves(at, tiles_.lane_axis) ? tiles_.lanes : 1};
    return {root_, tiles_, memory, root_.resolve(at), over, device_.gpu()};
  }

  /// Along an axis on which a store does not depend, the first block alone writes.
  std::string write_store(const store& s, const value& x, const pointer& to) {
    std::vector<std::string> conditions = live_;
    for (const auto& [v, name] : first_) {
      if (!moves(s.at, v)) conditions.push_back(name + " <= 0");
    }
    return when(conditions, own_elements(to, s.at).store(x));
  }

  const fused& body_;
  const device_profile& device_;
  tiling tiles_;
  kernel_source source_;
  frame root_;
  kernel_plan plan_;
  std::vector<pointer> inputs_;  // by step
  std::vector<pointer> outputs_;
  std::vector<std::size_t> overwritten_;  // the steps that load what a store then replaces
  user_functions users_;
  std::map<std::pair<memory_use::kind, std::size_t>, pointer> pointers_;
  std::map<variable_id, std::string> first_;  // the block's start along an axis
  std::vector<std::string> live_;
  std::string parameters_;
  std::string rebase_;
};

}  // namespace samebits::detail
