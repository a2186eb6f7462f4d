#pragma once

#include <string>
#include <utility>

#include "samebits/codegen/writers/block_position.hpp"
#include "samebits/codegen/writers/kernel_frame.hpp"

namespace samebits::detail {

/// Turns a body and its tiling into one kernel. For each of its blocks, a work item finds where the
/// block lies, loads what it needs, computes the steps and stores the results. A GPU's work item
/// has one block, and a CPU's loops over many.
inline kernel write_kernel(const kernel_context& context, const fused& body, const tiling& tiles) {
  kernel_frame frame(context, body);
  indexer root(body.space, frame.source, {tiles.rows, tiles.lanes});
  const block_position position(body, tiles, root);
  std::string code = frame.write_block(root, tiles, position.is_inside, position.start_of);
  code = position.code + root.preamble + code;
  if (context.device.gpu()) {
    code = "const sb_index block = get_global_id(0);\n" + code;
  } else {
    code = format(
        "const sb_index first = get_global_id(0) * {0};\n"
        "const sb_index stop = min(first + {0}, {1});\n"
        "for (sb_index block = first; block < stop; ++block) {\n{2}}\n",
        tiles.blocks_per_item, frame.source.number("blocks", tiles.blocks()), code);
  }
  return std::move(frame).finish(code, tiles.work_items(), tiles.work_group, tiles.vector_lanes);
}

}  // namespace samebits::detail
