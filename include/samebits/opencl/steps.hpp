#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "samebits/opencl/access.hpp"
#include "samebits/opencl/tree.hpp"

namespace samebits::detail {

/// Writes the statements that compute a block: the steps of a fused body, scope by scope.
class step_writer {
 public:
  /// By step, `inputs` has where a load reads from, or the name of a scalar.
  step_writer(const fused& body, const tiling& tiles, const device_profile& device,
              const std::vector<pointer>& inputs)
      : body_(body),
        tiles_(tiles),
        gpu_(device.gpu()),
        fma_(device.library.native_fma),
        inputs_(inputs),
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

  /// The statements of a scope. They follow the frame's preamble.
  std::string write(std::size_t scope, frame& in) {
    std::string code;
    for (std::size_t id = 0; id < body_.steps.size(); ++id) {
      const step& s = body_.steps[id];
      if (s.scope != scope || !s.reads_memory()) continue;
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
    return face(operands.data());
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

  /// `x` over the whole block, with the identity wherever one of `guards` is out of range.
  static value masked(const value& x, const fold& by, const std::vector<variable_id>& guards,
                      frame& in, std::string& code) {
    std::vector<std::string> inside;
    inside.reserve(guards.size());
    for (const variable_id guard : guards) inside.push_back(format("({})", in.inside(guard)));
    if (inside.empty()) inside.emplace_back("true");
    value y = in.source().declare(code, x.type, in.block, x.computed);
    code += repeat(y.spread, format("{} = {} ? {} : {};\n", y.at(), join(inside, " & "), x.at(),
                                    literal(x.type, by.identity)));
    return y;
  }

  value write_reduce(const step& s, frame& in, std::string& code) const {
    const fold& by = s.source->as<reduce_node>()->by;
    const bool fills = tiles_.reduced_span == body_.space[body_.reduced[0]].extent;
    std::vector<variable_id> guards = fills ? std::vector<variable_id>() : body_.reduced;
    if (s.guard != no_variable) guards.push_back(s.guard);
    const value leaves = masked(values_[s.operands[0]], by, guards, in, code);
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

  /// Whether the windows of a block can share their taps along `axis`: `guard` moves with it in
  /// short steps, and nothing else in the window's scope, or in one within it, does.
  bool slides(std::size_t scope, variable_id guard, variable_id axis) const {
    const index_space& space = body_.space;
    affine rest = space[guard].source;
    const std::int64_t stride = rest[axis];
    rest.set(axis, 0);
    return stride > 0 && stride <= run_stride && !space.depends(rest, axis) &&
           !uses_axis(scope, axis, guard);
  }

  bool uses_axis(std::size_t scope, variable_id axis, variable_id except) const {
    const auto moves = [&](const affine& form) { return body_.space.depends(form, axis, except); };
    bool uses = false;
    for (const variable_id guard : body_.scopes[scope].guards) uses |= moves(affine::of(guard));
    for (const step& s : body_.steps) {
      if (s.scope != scope) continue;
      uses |= moves(s.at);
      for (const std::size_t inner : s.inner_scopes) uses |= uses_axis(inner, axis, except);
    }
    return uses;
  }

  /// Along the block's own axes, each tap is computed once for all the windows that have it. The
  /// other axes are loops, and must come first unless the order is free.
  value write_window(const step& s, frame& in, std::string& code) {
    constexpr std::int64_t longest_slide = 32;
    const window_node& window = *s.source->as<window_node>();
    const scope& taps = body_.scopes[s.inner_scopes[0]];
    value y = in.source().declare(code, s.source->type, in.block, true);
    code += repeat(y.spread, format("{} = {};\n", y.at(), literal(y.type, window.by.identity)));

    frame inner = in.inner();
    std::vector<std::string> loops;
    std::vector<std::pair<std::string, std::int64_t>> unrolled;
    std::string place[2] = {"l", "r"};  // of a tap, by atom
    for (std::size_t k = taps.taps.size(); k-- > 0;) {
      const variable_id guard = taps.guards[k];
      const std::string tap = in.source().name("k");
      const std::int64_t reach = (window.size[k] - 1) * window.dilation[k];
      const auto can_slide = [&](variable_id axis) {
        return axis != no_variable && reach < longest_slide &&
               (loops.empty() || window.by.any_order) && slides(s.inner_scopes[0], guard, axis);
      };
      const bool lanes = can_slide(tiles_.lane_axis);
      if (lanes || (tiles_.row_axis != tiles_.lane_axis && can_slide(tiles_.row_axis))) {
        const variable_id a = lanes ? lane_atom : row_atom;
        const affine& source = body_.space[guard].source;
        const std::int64_t stride = source[lanes ? tiles_.lane_axis : tiles_.row_axis];
        in.bind(taps.taps[k], affine());
        affine position = in.resolve(source);
        position.set(a, 1);
        inner.bind(guard, position);
        std::int64_t& count = lanes ? inner.block.lanes : inner.block.rows;
        place[a] = count == 1
                       ? format("({} * {})", tap, window.dilation[k])
                       : format("({} * {} + {} * {})", place[a], stride, tap, window.dilation[k]);
        count = (count - 1) * stride + reach + 1;
        inner.slid = true;
        unrolled.emplace_back(tap, window.size[k]);
      } else {
        inner.bind(taps.taps[k], inner.add({{tap}, window.size[k]}));
        loops.push_back(format("for (sb_index {0} = 0; {0} < {1}; ++{0}) ", tap,
                               in.source().number("size", window.size[k])));
      }
    }

    std::string body = write(s.inner_scopes[0], inner);
    const value x = masked(values_[s.operands[0]], window.by, taps.guards, inner, body);
    const std::string sum =
        fold_text(window.by, y, y.at(), x.at(place[row_atom], place[lane_atom]));
    std::string folds = format("{} = {};\n", y.at(), sum);
    for (const auto& [tap, size] : unrolled) folds = repeat(tap, size, folds, "sb_taps");
    std::reverse(loops.begin(), loops.end());
    code +=
        format("{}{\n{}{}{}}\n", join(loops, ""), inner.preamble, body, repeat(y.spread, folds));
    return y;
  }

  const fused& body_;
  const tiling& tiles_;
  bool gpu_;
  bool fma_;
  const std::vector<pointer>& inputs_;
  std::vector<value> values_;
  std::vector<std::size_t> uses_;
};

}  // namespace samebits::detail
