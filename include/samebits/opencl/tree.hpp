#pragma once

#include <cstdint>
#include <string>

#include "samebits/graph/node.hpp"
#include "samebits/opencl/source.hpp"
#include "samebits/opencl/tiling.hpp"

namespace samebits::detail {

/// `by` applied to two elements, of which `like` tells the type.
inline std::string fold_text(const fold& by, const value& like, std::string a, std::string b) {
  const bool blind = by.function->ignores_nan_bits;
  const std::string operands[] = {blind ? std::move(a) : like.exact(a),
                                  blind ? std::move(b) : like.exact(b)};
  return by.function->opencl(operands);
}

/// Writes the pairwise tree of one reduction: first the levels within a work item, then, through
/// local memory, those across its team. Every member ends with the result.
class tree_writer {
 public:
  tree_writer(kernel_source& source, const tiling& tiles, const fold& by, std::string& code)
      : source_(source),
        tiles_(tiles),
        by_(by),
        code_(code),
        width_(tiles.row_axis == tiles.lane_axis ? 1 : tiles.lanes) {}

  /// `x` fills the block, with the identity past the end of the reduced axis.
  value emit(value x) {
    x.spread = {x.spread.count() / width_, width_};
    const std::int64_t own =
        tiles_.team > 1 && tiles_.row_step > 1 && !by_.any_order ? tiles_.rows : 1;
    while (x.spread.rows > own) x = halved(x, code_);
    return tiles_.team > 1 ? across_team(x) : x;
  }

 private:
  /// One level. A last element without a partner moves up as it is.
  value halved(const value& x, std::string& code) const {
    const std::int64_t pairs = x.spread.rows / 2;
    const spread level{x.spread.rows - pairs, width_};
    value y = level.rows > 1 ? source_.workspace(code, x.type, level, true)
                             : source_.declare(code, x.type, level, true);
    const std::string sum = fold_text(by_, y, x.at("(2 * r)"), x.at("(2 * r + 1)"));
    code += repeat("r", pairs, repeat({1, width_}, format("{} = {};\n", y.at(), sum)),
                   width_ == 1 ? "sb_lanes" : "sb_each");
    if (x.spread.rows % 2 != 0) {
      code += repeat({1, width_}, format("{} = {};\n", y.at(format("{}", pairs)),
                                         x.at(format("{}", 2 * pairs))));
    }
    return y;
  }

  /// A gap after every 16 slots keeps the members that read them in different banks.
  std::int64_t padded(std::int64_t count) const {
    return tiles_.abreast > 1 ? count : count + divide_up(count, 16);
  }

  std::string slot(std::int64_t first, const std::string& index) const {
    return unpadded_slot(first, tiles_.abreast > 1 ? index : format("{0} + ({0}) / 16u", index));
  }

  std::string unpadded_slot(std::int64_t first, std::string place) const {
    if (first > 0) place = format("{} + {}", first, place);
    if (width_ > 1) place = format("({}) * {} + l", place, width_);
    return format(tiles_.abreast > 1 ? "shared[({}) * {}]" : "shared[{}]", place, tiles_.abreast);
  }

  /// Folds run number `index` of `count` slots, of a level of `total` that begins at slot `first`.
  value gather(dtype type, std::int64_t first, std::int64_t total, const std::string& index,
               std::int64_t count, std::string& code) const {
    value x = source_.declare(code, type, {count, width_}, true);
    const std::string place = index.empty() ? "r" : format("{} * {} + r", index, count);
    // Sixteen slots lie between two gaps, and spelling that out saves a division for each.
    std::string element = count == 16 && !index.empty() && tiles_.abreast == 1
                              ? unpadded_slot(first, index + " * 17 + r")
                              : slot(first, place);
    if (total % count != 0) {
      element = format("{} < {} ? {} : {}", place, total, element, literal(type, by_.identity));
    }
    code += repeat(x.spread, format("{} = {};\n", x.at(), element));
    while (x.spread.rows > 1) x = halved(x, code);
    return x;
  }

  value across_team(const value& x) {
    constexpr std::string_view barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
    const std::int64_t radix = width_ > 1 ? 8 : 16;
    const std::int64_t team = tiles_.team;
    const std::string own = x.spread.rows > 1 ? format("r * {} + member", team) : "member";
    std::string body = repeat(x.spread, format("{} = {};\n", slot(0, own), x.at()));
    body += barrier;

    std::int64_t first = 0;
    std::int64_t count = x.spread.rows * team;
    for (; count > radix; count = divide_up(count, radix)) {
      const std::int64_t next = first + padded(count);
      std::string level;
      const value sum = gather(x.type, first, count, "p", radix, level);
      level += repeat(sum.spread, format("{} = {};\n", slot(next, "p"), sum.at()));
      const std::int64_t sums = divide_up(count, radix);
      level = format("const uint p = k * {} + member;\nif (p < {}) {\n{}}\n", team, sums, level);
      body += repeat("k", divide_up(sums, team), level).append(barrier);
      first = next;
    }
    value result = source_.declare(code_, x.type, {1, width_}, true);
    const value total = gather(x.type, first, count, "", count, body);
    body += repeat(result.spread, format("{} = {};\n", result.at(), total.at()));

    // The teams that are abreast share a bay of local memory, and take its slots in turn.
    const std::int64_t bay_items = team * tiles_.abreast;
    const std::int64_t bay_slots = ((first + padded(count)) | 1) * width_ * tiles_.abreast;
    const bool reused = source_.scratch_bytes() > 0;
    source_.need_scratch(tiles_.group / bay_items * bay_slots * size_of(x.type));
    code_ += format("{\nconst uint item = get_local_id(0);\nconst uint member = item / {} % {};\n",
                    tiles_.abreast, team);
    code_ +=
        format("__local {0}* shared = (__local {0}*)scratch + item / {1} * {2} + item % {3};\n",
               facts(x.type).opencl, bay_items, bay_slots, tiles_.abreast);
    code_ += format("{}{}}\n", reused ? barrier : "", body);
    return result;
  }

  kernel_source& source_;
  const tiling& tiles_;
  const fold& by_;
  std::string& code_;
  std::int64_t width_;  // reductions side by side in a work item
};

}  // namespace samebits::detail
