#pragma once

#include <cstddef>
#include <string>

#include "samebits/codegen/writers/loads.hpp"
#include "samebits/plan/fused.hpp"

// Writes the steps that make indices, check them and follow them.
namespace samebits::detail {

/// Where a GPU's lanes differ in their low bits alone, the text shows it. The compiler then
/// computes once what depends on the other bits, such as a block of random numbers.
inline block_value write_index(const step& s, indexer& in, std::string& code) {
  const affine at = in.resolve(s.at);
  block_value y = in.source().declare(code, s.type(), in.shape_of(at), false);
  affine first = at;
  first.set(lane_counter, 0);
  const std::int64_t lanes = y.shape.lanes;
  const bool is_aligned = in.source().is_for_gpu && lanes > 1 &&
                          lanes == power_of_two_from(lanes) && at[lane_counter] == 1 &&
                          in.residue(first, lanes) == 0;
  code +=
      y.set_to(is_aligned ? format("((long)({}) & -{}L) | l", in.text(first), lanes) : in.text(at));
  return y;
}

/// A load under gathers. Each set of positions is one more counter.
inline block_value write_lookup(const step& s, const kernel_buffer& from,
                                const vector<block_value>& values, indexer& in, std::string& code) {
  affine at = in.resolve(s.at);
  for (std::size_t k = 0; k < s.lookups.size(); ++k) {
    const block_value& positions = values[s.operands[k]];
    const block_value held =
        in.declare_counters(code, positions.shape, "(sb_index)" + positions.at());
    at.add(in.add({held, s.lookups[k].extent}), s.lookups[k].stride);
  }
  return load_writer(in, from, at).write(code);
}

/// The variables that must be in range for `index` to be that of a real element. A block also
/// computes others, from whatever its clamped loads have read.
inline void list_bounds(const index_space& space, const affine& index, affine& listed) {
  for (const variable_id v : index.variables()) {
    if (space[v].is == variable::role::digit) {
      list_bounds(space, space[v].source, listed);
    } else {
      listed.set(v, 1);
    }
  }
}

/// The whole block is tested first, in a loop that vectorises.
inline block_value write_check(const fused& body, const step& s, const index_rule& rule,
                               const block_value& x, indexer& in, std::string& code) {
  kernel_source& source = in.source();
  const std::string extent = source.number("extent", rule.extent);
  const std::string is_outside = format("(({0} < {1}) | ({0} >= {2}))", x.at(),
                                        rule.counts_from_end ? '-' + extent : "0", extent);
  block_value y = source.declare(code, x.type, x.shape, false);
  code += y.set_to(format("{0} ? 0 : {1} < 0 ? {1} + {2} : {1}", is_outside, x.at(), extent));

  affine bounds;
  list_bounds(body.space, s.at, bounds);
  std::string is_bad = is_outside;
  block_shape over = x.shape;
  for (const variable_id v : bounds.variables()) {
    is_bad += format(" & ({})", in.inside(v));
    over = covering(over, in.shape_of(in.resolve(v)));
  }
  const std::string any = source.name("outside");
  code += format("int {} = 0;\n", any) + repeat(x.shape, format("{} |= {};\n", any, is_outside));
  const std::string report =
      format("sb_report(faults, fault, {}, {});\n", source.add_rule(rule), x.at());
  code += when({any}, repeat(over, when({is_bad}, report), loop::rare));
  return y;
}

}  // namespace samebits::detail
