#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/tiling/tiling.hpp"
#include "samebits/codegen/writers/source.hpp"
#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// `face` of a fold, applied to two elements, of which `like` tells the type.
inline std::string fold_text(const fold& by, op::opencl_face face, const block_value& like,
                             std::string a, std::string b) {
  const bool blind = by.function->ignores_nan_bits;
  const std::string operands[] = {blind ? std::move(a) : like.exact(a),
                                  blind ? std::move(b) : like.exact(b)};
  return face(operands);
}

/// The last step of a dot product, which takes the sign off a zero.
inline std::string plus_zero(const device_profile& device, dtype type, const std::string& sum) {
  if (device.flushes(type)) return format("sb_plus_zero_float({})", sum);
  return is_floating(type) ? sum + " + 0" : sum;
}

/// Writes the pairwise tree of one reduction: first the levels within a work item, and then,
/// through local memory, those across its team. Every member of the team ends with the result.
///
/// In local memory a team has *slots*, each with a partial result for every reduction that its work
/// items have side by side. The slots of one level of the tree follow those of the level below.
class tree_writer {
 public:
  tree_writer(kernel_source& source, const tiling& tiles, const fold& by, std::string& code)
      : source_(source),
        tiles_(tiles),
        by_(by),
        code_(code),
        width_(tiles.rows_follow_lanes() ? 1 : tiles.lanes) {}

  /// `x` fills the block, with the identity past the end of the reduced axis.
  block_value write(block_value x) {
    x.shape = {x.shape.count() / width_, width_};
    // Where the members' rows alternate, no two rows of one member are neighbours in the tree.
    const bool rows_alternate = tiles_.team > 1 && tiles_.row_step > 1 && !by_.any_order;
    x = folded(x, rows_alternate ? tiles_.rows : 1, code_);
    return tiles_.team > 1 ? across_team(x) : x;
  }

 private:
  /// A gap after this many slots keeps the members that read them in different banks.
  static constexpr std::int64_t slots_between_gaps = 16;

  /// As many levels as leave so many `rows`.
  block_value folded(const block_value& x, std::int64_t rows, std::string& code) const {
    const bool has_one_test = source_.is_for_gpu && by_.is_sum && source_.device.flushes(x.type) &&
                              x.shape.rows > 2 * rows;
    return has_one_test ? summed_despite_flushing(x, rows, code)
                        : levels(x, rows, source_.device.face_of(*by_.function), code);
  }

  block_value levels(block_value x, std::int64_t rows, op::opencl_face face,
                     std::string& code) const {
    while (x.shape.rows > rows) x = halved(x, face, code);
    return x;
  }

  /// One look at the leaves clears all the additions, which then need no branch. A sum that is zero
  /// gets its sign from theirs: it is -0 only if they all are.
  block_value summed_despite_flushing(const block_value& x, std::int64_t rows,
                                      std::string& code) const {
    block_value y = source_.declare(code, x.type, {rows, width_}, true);
    std::string plain;
    const block_value signs = source_.declare(plain, dtype::u32, y.shape, false);
    plain += signs.set_to("0x80000000u");
    plain += repeat(x.shape, format("{} &= as_uint({});\n",
                                    signs.at(format("r / {}", x.shape.rows / rows)), x.at()));
    const block_value sums = levels(x, rows, by_.function->opencl, plain);
    plain += y.set_to(format("{0} == 0 ? as_float({1}) : {0}", sums.at(), signs.at()));

    std::string careful;
    const block_value exact = levels(x, rows, by_.function->opencl_flushing, careful);
    careful += y.set_to(exact.at());

    const std::string least = source_.name("least");
    code += format("uint {} = UINT_MAX;\n", least);
    code += repeat(x.shape, format("{0} = min({0}, sb_smallness({1}));\n", least, x.at()));
    code += either(format("sb_no_sum_underflows({})", least), plain, careful);
    return y;
  }

  /// One level. A last element without a partner moves up as it is.
  block_value halved(const block_value& x, op::opencl_face face, std::string& code) const {
    const std::int64_t pairs = x.shape.rows / 2;
    const block_shape level{x.shape.rows - pairs, width_};
    block_value y = level.rows > 1 ? source_.workspace(code, x.type, level, true)
                                   : source_.declare(code, x.type, level, true);
    const std::string sum = fold_text(by_, face, y, x.at("(2 * r)"), x.at("(2 * r + 1)"));
    code += repeat("r", pairs, repeat({1, width_}, assignment(y.at(), sum)),
                   width_ == 1 ? loop::lanes : loop::plain);
    if (x.shape.rows % 2 != 0) {
      code +=
          repeat({1, width_}, assignment(y.at(format("{}", pairs)), x.at(format("{}", 2 * pairs))));
    }
    return y;
  }

  /// The slots of interleaved teams alternate too, and so need no gaps.
  bool has_gaps() const { return tiles_.interleaved_teams == 1; }

  std::int64_t with_gaps(std::int64_t slots) const {
    return has_gaps() ? slots + divide_up(slots, slots_between_gaps) : slots;
  }

  /// Slot number `index` of the level that begins at `first`.
  std::string slot(std::int64_t first, const std::string& index) const {
    return slot_at(first,
                   has_gaps() ? format("{0} + ({0}) / {1}u", index, slots_between_gaps) : index);
  }

  /// The same, by a `place` that counts the gaps.
  std::string slot_at(std::int64_t first, std::string place) const {
    if (first > 0) place = format("{} + {}", first, place);
    if (width_ > 1) place = format("({}) * {} + l", place, width_);
    return format(has_gaps() ? "shared[{}]" : "shared[({}) * {}]", place, tiles_.interleaved_teams);
  }

  /// Folds subtree number `index` of `count` slots, of a level of `total` that begins at `first`.
  block_value fold_slots(dtype type, std::int64_t first, std::int64_t total,
                         const std::string& index, std::int64_t count, std::string& code) const {
    block_value x = source_.declare(code, type, {count, width_}, true);
    const std::string place = index.empty() ? "r" : format("{} * {} + r", index, count);
    // A subtree that fills the space between two gaps is found with no division.
    std::string element = count == slots_between_gaps && !index.empty() && has_gaps()
                              ? slot_at(first, format("{} * {} + r", index, count + 1))
                              : slot(first, place);
    if (total % count != 0)
      element = format("{} < {} ? {} : {}", place, total, element, literal(type, by_.identity));
    code += x.set_to(element);
    return folded(x, 1, code);
  }

  /// Between two barriers, members fold subtrees of `radix` slots into the slots of the next level.
  block_value across_team(const block_value& x) {
    constexpr std::string_view barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
    const std::int64_t radix = width_ > 1 ? 8 : 16;
    const std::int64_t team = tiles_.team;
    const std::string own = x.shape.rows > 1 ? format("r * {} + member", team) : "member";
    std::string body = repeat(x.shape, assignment(slot(0, own), x.at()));
    body += barrier;

    std::int64_t first = 0;
    std::int64_t count = x.shape.rows * team;
    for (; count > radix; count = divide_up(count, radix)) {
      const std::int64_t next = first + with_gaps(count);
      std::string level;
      const block_value sum = fold_slots(x.type, first, count, "p", radix, level);
      level += repeat(sum.shape, assignment(slot(next, "p"), sum.at()));
      const std::int64_t sums = divide_up(count, radix);
      level = format("const uint p = k * {} + member;\nif (p < {}) {\n{}}\n", team, sums, level);
      body += repeat("k", divide_up(sums, team), level).append(barrier);
      first = next;
    }
    block_value result = source_.declare(code_, x.type, {1, width_}, true);
    body += result.set_to(fold_slots(x.type, first, count, "", count, body).at());

    const bool follows_another_tree = source_.has_scratch();
    code_ += format("{\n{}{}{}}\n", find_slots(x.type, first + with_gaps(count)),
                    follows_another_tree ? barrier : "", body);
    return result;
  }

  /// Declares the work item's `member` number, and `shared`, which points to its team's `slots`.
  /// Each set of interleaved teams has one region of local memory. An odd number of slots starts
  /// the regions in different banks.
  std::string find_slots(dtype type, std::int64_t slots) {
    const std::int64_t interleaved = tiles_.interleaved_teams;
    const std::int64_t items_in_region = tiles_.team * interleaved;
    const std::int64_t region_length = (slots | 1) * width_ * interleaved;
    source_.need_local_bytes(tiles_.work_group / items_in_region * region_length * size_of(type));
    return format(
        "const uint item = get_local_id(0);\n"
        "const uint member = item / {1} % {2};\n"
        "__local {0}* shared = (__local {0}*)scratch + item / {3} * {4} + item % {1};\n",
        facts(type).opencl, interleaved, tiles_.team, items_in_region, region_length);
  }

  kernel_source& source_;
  const tiling& tiles_;
  const fold& by_;
  std::string& code_;
  std::int64_t width_;  // reductions side by side in a work item
};

}  // namespace samebits::detail
