#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "samebits/opencl/access.hpp"
#include "samebits/opencl/tree.hpp"
#include "samebits/opencl/user_functions.hpp"
#include "samebits/opencl/window_walk.hpp"

namespace samebits::detail {

/// Writes the statements that compute a block: the steps of a fused body, scope by scope.
class step_writer {
 public:
  /// By step, `inputs` has where a load reads from, or the name of a scalar.
  step_writer(const fused& body, const tiling& tiles, const device_profile& device,
              const std::vector<pointer>& inputs, user_functions& users)
      : body_(body),
        tiles_(tiles),
        gpu_(device.gpu()),
        fma_(device.library.native_fma),
        inputs_(inputs),
        users_(users),
        values_(body.steps.size()),
        uses_(body.steps.size()) {
    for (std::size_t id = 0; id < body.steps.size(); ++id) {
      const step& s = body.steps[id];
      for (const std::size_t operand : s.operands) ++uses_[operand];
      if (s.does == action::scalar) values_[id] = {inputs[id].name, {}, s.source->type};
    }
    for (const store& s : body.stores) ++uses_[s.value];
  }

  const value& value_of(std::size_t id) const { return values_[id]; }

  /// Gives the value of a load that the caller has written.
  void provide(std::size_t id, value loaded) { values_[id] = std::move(loaded); }

  /// The statements of a scope. They follow the frame's preamble.
  std::string write(std::size_t scope, frame& in) {
    std::string code;
    for (std::size_t id = 0; id < body_.steps.size(); ++id) {
      const step& s = body_.steps[id];
      if (s.scope != scope || !s.reads_memory() || !values_[id].name.empty()) continue;
      values_[id] = loader(in, inputs_[id], in.resolve(s.at), gpu_).emit(code);
    }
    std::vector<std::size_t> maps;  // waiting to share a loop
    for (std::size_t id = 0; id < body_.steps.size(); ++id) {
      const step& s = body_.steps[id];
      if (s.scope != scope || s.reads_memory() || s.does == action::scalar) continue;
      if (s.does == action::map) {
        spread over;
        for (const std::size_t operand : s.operands) over = over | values_[operand].spread;
        values_[id].spread = over;
        const bool quick = s.source->function()->opencl_quick != nullptr;
        const bool shared = shares_operand(id);
        if (quick || shared || (!maps.empty() && values_[maps[0]].spread != over)) {
          write_maps(maps, in, code);
        }
        if (quick) write_quick(id, in, code);
        if (shared) write_shared(id, in, code);
        if (!quick && !shared) maps.push_back(id);
        continue;
      }
      write_maps(maps, in, code);
      if (s.does == action::index) values_[id] = write_index(s, in, code);
      if (s.does == action::reduce) values_[id] = write_reduce(s, in, code);
      if (s.does == action::window) values_[id] = write_window(s, in, code);
      if (s.does == action::concat) values_[id] = write_concat(s, in, code);
    }
    write_maps(maps, in, code);
    return code;
  }

 private:
  using action = step::action;

  std::string call(const step& s, op::opencl_face face) const {
    std::vector<std::string> operands;
    for (const std::size_t id : s.operands) {
      const value& x = values_[id];
      operands.push_back(s.source->function()->ignores_nan_bits ? x.at() : x.exact(x.at()));
    }
    const op& function = *s.source->function();
    if (function.opencl_functions.empty()) return face(operands.data());
    const bool is_test = face == function.opencl_can_share;
    return users_.call(*s.source, face, is_test ? "bool" : facts(function.result).opencl, operands);
  }

  /// One loop for all of `maps`. Only what is used after it needs an array.
  void write_maps(std::vector<std::size_t>& maps, frame& in, std::string& code) {
    if (maps.empty()) return;
    const spread over = values_[maps[0]].spread;
    std::vector<std::size_t> later_uses = uses_;
    for (const std::size_t id : maps) {
      for (const std::size_t operand : body_.steps[id].operands) --later_uses[operand];
    }
    std::string loop;
    for (const std::size_t id : maps) {
      const step& s = body_.steps[id];
      const std::string result = call(s, s.source->function()->opencl);
      if (later_uses[id] > 0 && over.count() > 1) {
        values_[id] = in.source().declare(code, s.source->type, over, true);
        loop += format("{} = {};\n", values_[id].at(), result);
      } else {
        values_[id] = {in.source().name("v"), {}, s.source->type, true};
        loop +=
            format("const {} {} = {};\n", facts(s.source->type).opencl, values_[id].name, result);
      }
    }
    code += repeat(over, loop);
    maps.clear();
  }

  /// The quick face for the whole block, then the full one for what that left unsettled.
  void write_quick(std::size_t id, frame& in, std::string& code) {
    const step& s = body_.steps[id];
    const op& function = *s.source->function();
    const value y = in.source().declare(code, s.source->type, values_[id].spread, true);
    const std::string open = format("as_uint({}) == {}", y.at(), hex(unsettled, 4));
    const std::string any = in.source().name("unsettled");
    // Operands hold their registers until the results are settled, so a GPU goes row by row.
    const spread part{gpu_ && y.spread.lanes >= 4 ? 1 : y.spread.rows, y.spread.lanes};
    std::string text = format("uint {} = 0;\n", any);
    text += repeat(
        part, format("{} = {};\n{} |= {};\n", y.at(), call(s, function.opencl_quick), any, open));
    const std::string settle = when({open}, format("{} = {};\n", y.at(), call(s, function.opencl)));
    text += when({any}, replace_all(repeat(part, settle), "sb_lanes", "sb_rarely"));
    code += repeat({y.spread.rows / part.rows, 1}, text);
    values_[id] = y;
  }

  bool shares_operand(std::size_t id) const {
    const step& s = body_.steps[id];
    return gpu_ && fma_ && s.source->function()->opencl_shared != nullptr &&
           values_[id].spread.count() >= 4 * values_[s.operands.back()].spread.count();
  }

  /// The shared face if it applies to the whole block, and otherwise the full one.
  void write_shared(std::size_t id, frame& in, std::string& code) {
    const step& s = body_.steps[id];
    const op& function = *s.source->function();
    const value y = in.source().declare(code, s.source->type, values_[id].spread, true);
    const std::string applies = in.source().name("applies");
    const auto all = [&](op::opencl_face face) {
      return repeat(y.spread, format("{} = {};\n", y.at(), call(s, face)));
    };
    code += format("bool {} = true;\n", applies);
    code += repeat(y.spread, format("{} &= {};\n", applies, call(s, function.opencl_can_share)));
    code += format("if ({}) {\n{}} else {\n{}}\n", applies, all(function.opencl_shared),
                   all(function.opencl));
    values_[id] = y;
  }

  static value write_index(const step& s, frame& in, std::string& code) {
    const affine at = in.resolve(s.at);
    value y = in.source().declare(code, s.source->type, in.spread_of(at), false);
    code += repeat(y.spread, format("{} = {};\n", y.at(), in.text(at)));
    return y;
  }

  /// The conditions that `guards` are in range.
  static std::vector<std::string> in_range(const std::vector<variable_id>& guards, frame& in) {
    std::vector<std::string> inside;
    inside.reserve(guards.size());
    for (const variable_id guard : guards) inside.push_back(format("({})", in.inside(guard)));
    return inside;
  }

  /// Sets all of `y` to `x`, but to the identity wherever one of `conditions` fails.
  static std::string mask(const value& y, const value& x, const fold& by,
                          const std::vector<std::string>& conditions) {
    return repeat(y.spread, format("{} = {} ? {} : {};\n", y.at(),
                                   conditions.empty() ? "true" : join(conditions, " & "), x.at(),
                                   literal(x.type, by.identity)));
  }

  value write_reduce(const step& s, frame& in, std::string& code) const {
    const fold& by = s.source->as<reduce_node>()->by;
    const bool fills = tiles_.reduced_span == body_.space[body_.reduced[0]].extent;
    std::vector<variable_id> guards = fills ? std::vector<variable_id>() : body_.reduced;
    if (s.guard != no_variable) guards.push_back(s.guard);
    const std::vector<std::string> inside = in_range(guards, in);
    const value& x = values_[s.operands[0]];
    value leaves = x;
    if (gpu_ || !inside.empty() || x.spread != in.block) {
      leaves = in.source().workspace(code, x.type, in.block, x.computed);
      code += mask(leaves, x, by, inside);
    }
    return tree_writer(in.source(), tiles_, by, code).emit(leaves);
  }

  value write_concat(const step& s, frame& in, std::string& code) {
    value y = in.source().declare(code, s.source->type, in.block, false);
    code += repeat(y.spread, format("{} = 0;\n", y.at()));
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      const variable_id guard = body_.scopes[s.inner_scopes[k]].guards[0];
      const std::string touched = touches(guard, in);
      frame inner = in.inner();
      std::string piece = write(s.inner_scopes[k], inner);
      const value& x = values_[s.operands[k]];
      piece += repeat(y.spread, format("{0} = {1} ? {2} : {0};\n", y.at(), inner.inside(guard),
                                       x.exact(x.at())));
      code += format("{}{\n{}{}}\n", touched, inner.preamble, piece);
    }
    return y;
  }

  /// An `if` that skips a block in which `guard` is nowhere in range, where that is easy to tell.
  static std::string touches(variable_id guard, frame& in) {
    const block_index index = in.split(in.resolve(guard));
    if (in.spread_of(index.base).count() > 1) return {};
    affine low = index.base;
    affine high = index.base;
    for (const auto reach :
         {index.rows * (in.block.rows - 1), index.lanes * (in.block.lanes - 1)}) {
      (reach < 0 ? low : high).offset += reach;
    }
    const std::string lowest = in.text(low);
    const std::string highest = in.text(high);
    return format("if ({} < {} && {} >= 0) ", lowest, in.bound(guard), highest);
  }

  value write_window(const step& s, frame& in, std::string& code) {
    const window_node& window = *s.source->as<window_node>();
    value y = in.source().declare(code, s.source->type, in.block, true);
    code += repeat(y.spread, format("{} = {};\n", y.at(), literal(y.type, window.by.identity)));

    window_walk walk(body_, tiles_, s, in);
    std::string body = write(s.inner_scopes[0], walk.inner);
    std::vector<std::string> inside = in_range(body_.scopes[s.inner_scopes[0]].guards, walk.inner);
    inside.insert(inside.end(), walk.conditions.begin(), walk.conditions.end());
    const value& x = values_[s.operands[0]];
    const value taps = in.source().declare(body, x.type, walk.inner.block, x.computed);
    body += mask(taps, x, window.by, inside);
    const std::string fold =
        format("{} = {};\n", y.at(), fold_text(window.by, y, y.at(), walk.tap_of(taps)));
    code += walk.looped(body + repeat(y.spread, walk.unrolled(fold)));
    return y;
  }

  const fused& body_;
  const tiling& tiles_;
  bool gpu_;
  bool fma_;
  const std::vector<pointer>& inputs_;
  user_functions& users_;
  std::vector<value> values_;
  std::vector<std::size_t> uses_;
};

}  // namespace samebits::detail
