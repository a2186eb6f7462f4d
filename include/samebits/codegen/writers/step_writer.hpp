#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "samebits/codegen/writers/index_writer.hpp"
#include "samebits/codegen/writers/map_writer.hpp"
#include "samebits/codegen/writers/tree_writer.hpp"
#include "samebits/codegen/writers/window_walk.hpp"

namespace samebits::detail {

/// Writes the statements that compute a block: the steps of a body, scope by scope.
class step_writer {
 public:
  /// `values` has an entry for each step. Those that have a name already are not written again.
  step_writer(const fused& body, const tiling& tiles,
              const small_map<step_id, kernel_buffer>& inputs, vector<block_value>& values,
              map_writer& maps)
      : body_(body),
        tiles_(tiles),
        inputs_(inputs),
        values_(values),
        maps_(maps),
        is_rare_(body.rare_steps()) {}

  std::string write_loads(scope_id scope, indexer& in) {
    std::string code;
    for (const auto& [id, from] : inputs_) {
      const step& s = body_.steps[id];
      if (s.scope != scope || !values_[id].name.empty() || !s.lookups.empty()) continue;
      values_[id] = load_writer(in, from, in.resolve(s.at)).write(code);
    }
    return code;
  }

  /// The statements of a scope, which follow its indexer's preamble. Loads come first, so that all
  /// of them are in flight together, unless they must wait for a gather's positions.
  std::string write(scope_id scope, indexer& in) {
    std::string code = write_loads(scope, in);
    for (step_id id = 0; id < body_.steps.size(); ++id) {
      if (body_.steps[id].scope == scope && (scope != 0 || !is_rare_[id])) write_step(id, in, code);
    }
    maps_.flush(code);
    return code;
  }

  /// An element of an operand of a product, which is 0 wherever one of `guards` fails.
  std::string operand_or_zero(step_id operand, const vector<variable_id>& guards,
                              indexer& in) const {
    if (guards.empty()) return values_[operand].at();
    return format("({} ? {} : 0)", join(in_range(guards, in), " & "), values_[operand].at());
  }

 private:
  void write_step(step_id id, indexer& in, std::string& code) {
    const step& s = body_.steps[id];
    const auto alone = [&](auto write_it) {
      maps_.flush(code);
      values_[id] = write_it();
    };
    match(
        s.does, [](const scalar_step&) {},
        [&](const load_step&) {
          if (!s.lookups.empty())
            alone([&] { return write_lookup(s, inputs_.at(id), values_, in, code); });
        },
        [&](const check_step& check) {
          alone(
              [&] { return write_check(body_, s, *check.rule, values_[s.operands[0]], in, code); });
        },
        [&](const gather_step&) { alone([&] { return values_[s.operands[0]]; }); },
        [&](const map_step&) {
          if (!fused::is_shortcut(s)) return maps_.add(id, code);
          alone([&] { return write_shortcut(s, in, code); });
        },
        [&](const index_step&) { alone([&] { return write_index(s, in, code); }); },
        [&](const concat_step&) { alone([&] { return write_concat(s, in, code); }); },
        [&](const reduce_step& reduce) {
          alone([&] { return write_reduce(s, reduce, in, code); });
        },
        [&](const window_step& window) {
          alone([&] { return write_window(s, *window.geometry, in, code); });
        },
        [&](const product_step& product) {
          if (values_[id].name.empty()) alone([&] { return write_product(s, product, in, code); });
        });
  }

  /// The quick formula, which the general one replaces in a block where it does not apply to all.
  block_value write_shortcut(const step& s, indexer& in, std::string& code) {
    kernel_source& source = in.source();
    const block_value applies = values_[s.operands[shortcut_parts::applies]];
    block_value y = source.declare(code, s.type(), in.block, true);
    code += y.set_to(values_[s.operands[shortcut_parts::quick]].at());
    std::string is_needed = source.name("general");
    code += format("int {} = 0;\n", is_needed);
    code += repeat(applies.shape, format("{} |= !{};\n", is_needed, applies.at()));
    if (tiles_.team > 1 && tiles_.work_group > tiles_.team)
      is_needed = in_any_team(source, is_needed, code);

    const step_id general = s.operands[shortcut_parts::general];
    const vector<bool> is_under = body_.steps_under({general});
    std::string branch;
    source.in_braces([&] {
      for (step_id id = 0; id <= general; ++id) {
        if (is_under[id] && is_rare_[id] && body_.steps[id].scope == 0) write_step(id, in, branch);
      }
      maps_.flush(branch);
    });
    code += format("if ({}) {\n{}{}}\n", is_needed, branch, y.set_to(values_[general].at()));
    return y;
  }

  /// All teams of a group share their barriers, and so must take a branch together. The flag is
  /// cleared before the kernel's first barrier.
  static std::string in_any_team(kernel_source& source, const std::string& holds,
                                 std::string& code) {
    const std::string flag = source.name("vote");
    constexpr std::string_view barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
    source.add_local_array(dtype::s32, flag, 1);
    code.insert(0, format("if (get_local_id(0) == 0) {}[0] = 0;\n", flag));
    code += format("{}if ({}) {}[0] = 1;\n{}", source.has_scratch() ? "" : barrier, holds, flag,
                   barrier);
    return flag + "[0]";
  }

  /// The conditions that `guards` are in range.
  static vector<std::string> in_range(const vector<variable_id>& guards, indexer& in) {
    vector<std::string> inside;
    inside.reserve(guards.size());
    for (const variable_id guard : guards) inside.push_back(format("({})", in.inside(guard)));
    return inside;
  }

  /// An element of `x`, or the identity wherever one of `conditions` fails.
  static std::string masked(const block_value& x, const fold& by,
                            const vector<std::string>& conditions) {
    return format("{} ? {} : {}", conditions.empty() ? "true" : join(conditions, " & "), x.at(),
                  literal(x.type, by.identity));
  }

  block_value write_reduce(const step& s, const reduce_step& reduce, indexer& in,
                           std::string& code) const {
    vector<variable_id> guards;
    if (tiles_.pads_reduction) guards.push_back(body_.reduced[0]);
    if (reduce.guard != no_variable) guards.push_back(reduce.guard);
    const vector<std::string> inside = in_range(guards, in);
    const block_value& x = values_[s.operands[0]];
    block_value leaves = x;
    if (in.source().is_for_gpu || !inside.empty() || x.shape != in.block) {
      leaves = in.source().workspace(code, x.type, in.block, x.is_computed);
      code += leaves.set_to(masked(x, reduce.by, inside));
    }
    return tree_writer(in.source(), tiles_, reduce.by, code).write(leaves);
  }

  /// Each piece overwrites the elements at which its guard holds.
  block_value write_concat(const step& s, indexer& in, std::string& code) {
    block_value y = in.source().declare(code, s.type(), in.block, false);
    code += y.set_to("0");
    for (std::size_t k = 0; k < s.operands.size(); ++k) {
      const variable_id guard = body_.scopes[s.inner_scopes[k]].guards[0];
      const std::string if_touched = if_block_touches(guard, in);
      indexer inner = in.inner();
      std::string piece = write(s.inner_scopes[k], inner);
      const block_value& x = values_[s.operands[k]];
      piece += overwrite(y, x, guard, inner);
      code += format("{}{\n{}{}}\n", if_touched, inner.preamble, piece);
    }
    return y;
  }

  /// Sets `y` to `x` where `guard` is in range. A CPU's compiler turns a choice that is the same in
  /// all lanes into a choice of pointers, which it cannot vectorise, so there whole rows are
  /// tested.
  static std::string overwrite(const block_value& y, const block_value& x, variable_id guard,
                               indexer& in) {
    const std::string inside = in.inside(guard);
    if (in.source().is_for_gpu || in.shape_of(in.resolve(guard)).lanes > 1)
      return y.set_to(format("{} ? {} : {}", inside, x.exact(x.at()), y.at()));
    const std::string row = repeat({1, y.shape.lanes}, assignment(y.at(), x.exact(x.at())));
    return repeat({y.shape.rows, 1}, when({inside}, row));
  }

  /// An `if` that skips a block in which `guard` is nowhere in range, where that is easy to tell.
  static std::string if_block_touches(variable_id guard, indexer& in) {
    const block_index index = in.split(in.resolve(guard));
    if (in.shape_of(index.base).count() > 1) return {};
    affine low = index.base;
    affine high = index.base;
    for (const auto reach :
         {index.rows * (in.block.rows - 1), index.lanes * (in.block.lanes - 1)}) {
      (reach < 0 ? low : high).offset += reach;
    }
    const std::string lowest = in.text(low);
    const std::string highest = in.text(high);
    return format("if ({} < {} && {} >= 0) ", lowest, in.extent_of(guard), highest);
  }

  block_value write_window(const step& s, const window_node& window, indexer& in,
                           std::string& code) {
    block_value y = in.source().declare(code, s.type(), in.block, true);
    code += y.set_to(literal(y.type, window.by.identity));

    using use = window_walk::use;
    window_walk walk(body_, tiles_,
                     window.by.any_order ? use::fold_in_any_order : use::fold_in_order,
                     s.inner_scopes[0], in);
    std::string body = write(s.inner_scopes[0], walk.inner);
    vector<std::string> inside = in_range(body_.scopes[s.inner_scopes[0]].guards, walk.inner);
    inside.append(walk.conditions);
    const block_value& x = values_[s.operands[0]];
    const block_value taps = in.source().declare(body, x.type, walk.inner.block, x.is_computed);
    body += taps.set_to(masked(x, window.by, inside));
    const std::string tap = walk.tap_of(walk.in_phases(taps, body));
    const std::string fold = assignment(
        y.at(),
        fold_text(window.by, in.source().device.face_of(*window.by.function), y, y.at(), tap));
    code += walk.looped(body + repeat(y.shape, walk.unrolled(fold)));
    return y;
  }

  /// Each result adds up its own terms, which are at most one run. A term that does not count is
  /// 0 * 0, and so can change only the sign of a zero.
  block_value write_product(const step& s, const product_step& product, indexer& in,
                            std::string& code) {
    block_value y = in.source().declare(code, s.type(), in.block, true);
    code += y.set_to("0");

    // Taps that slide are not at hand one by one, as these guards need them.
    tiling tiles = tiles_;
    if (!product.guards.empty()) tiles.most_taps_held = 0;
    window_walk walk(body_, tiles, window_walk::use::product, s.inner_scopes[0], in);
    std::string image = write(s.inner_scopes[0], walk.inner);
    vector<variable_id> guards = body_.scopes[s.inner_scopes[0]].guards;
    guards.append(product.guards);
    const block_value taps =
        in.source().declare(image, values_[s.operands[0]].type, walk.inner.block, false);
    image += taps.set_to(operand_or_zero(s.operands[0], guards, walk.inner));
    const std::string tap = walk.tap_of(walk.in_phases(taps, image));

    indexer of_weights = in.inner();
    for (const auto& [v, name] : walk.counters)
      of_weights.bind(v, of_weights.add({{name}, body_.extent(v)}));
    std::string term = write(s.inner_scopes[1], of_weights);
    const std::string operands[] = {tap, operand_or_zero(s.operands[1], product.guards, of_weights),
                                    y.at()};
    term += y.set_to(product.of->arithmetic->multiply_add->opencl(operands));
    code += walk.looped(image + walk.unrolled(of_weights.preamble + term));
    if (is_floating(y.type)) code += y.set_to(plus_zero(in.source().device, y.type, y.at()));
    return y;
  }

  const fused& body_;
  const tiling& tiles_;
  const small_map<step_id, kernel_buffer>& inputs_;
  vector<block_value>& values_;
  map_writer& maps_;
  vector<bool> is_rare_;
};

}  // namespace samebits::detail
