#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "samebits/graph/make.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail::importer {

/// Computes the arithmetic of shapes element by element, which takes far less time than a plan
/// would. It follows a few nodes of the simplest kinds, and gives up at any other.
class small_values {
 public:
  /// Row-major, on the host.
  static std::optional<array> of(const node& x) {
    constexpr std::int64_t most_elements = 64;
    if (x.count() > most_elements) return std::nullopt;
    small_values reader;
    array values = allocate_dense(x.type, x.shape);
    for (std::int64_t i = 0; i < x.count(); ++i) {
      const std::uint64_t bits = reader.element(x, i);
      if (reader.steps_left_ < 0) return std::nullopt;
      std::memcpy(values.data() + i * size_of(x.type), &bits, facts(x.type).size);
    }
    return values;
  }

 private:
  std::uint64_t give_up() {
    steps_left_ = -1;
    return 0;
  }

  /// The row-major index in `operand` of what a broadcast to `to` has at `index`.
  static std::int64_t index_in(const node& operand, const shape& to, std::int64_t index) {
    if (operand.count() == 1 || operand.count() == to.count()) return index % operand.count();
    return layout::dense(operand.shape).broadcast("shape", to).position(index);
  }

  static std::int64_t as_index(const node& x, std::uint64_t bits) {
    return x.type == dtype::s32 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
  }

  /// The bits of the element of `x` with a row-major index.
  std::uint64_t element(const node& x, std::int64_t index) {
    if (--steps_left_ < 0) return 0;
    const auto operand = [&](std::size_t k) {
      return element(*x.operands[k], index_in(*x.operands[k], x.shape, index));
    };
    // The element of `from` that has the same coordinates, but for `place` along `axis`.
    const auto moved = [&](const node& from, std::size_t axis, std::int64_t place) {
      const std::int64_t inner = layout::dense(x.shape).strides[axis];
      return element(
          from, (index / inner / x.shape[axis] * from.shape[axis] + place) * inner + index % inner);
    };
    std::uint64_t bits = 0;
    return match(
        x.kind, [&](const constant_node& constant) { return constant.bits; },
        [&](const index_node&) { return static_cast<std::uint64_t>(index); },
        [&](const leaf_node& leaf) {
          if (!leaf.data.memory || leaf.data.on_device()) return give_up();
          std::memcpy(&bits,
                      leaf.data.memory->host + leaf.data.layout.position(index) * size_of(x.type),
                      facts(x.type).size);
          return x.type == dtype::b8 && bits != 0 ? 1 : bits;
        },
        [&](const view_node& view) { return element(*x.operands[0], view.layout.position(index)); },
        [&](const composite_node&) { return element(*x.operands[0], index); },
        [&](const map_node& map) {
          vector<std::uint64_t> values(x.operands.size());
          vector<const void*> addresses;
          for (std::size_t k = 0; k < values.size(); ++k)
            addresses.push_back(&(values[k] = operand(k)));
          if (steps_left_ >= 0) map.function->on_host.plain(&bits, addresses.data(), 1);
          return bits;
        },
        [&](const concat_node& concat) {
          std::int64_t place =
              index / layout::dense(x.shape).strides[concat.axis] % x.shape[concat.axis];
          const node_ptr* piece = x.operands.data();
          for (; place >= (*piece)->shape[concat.axis]; ++piece)
            place -= (*piece)->shape[concat.axis];
          return moved(**piece, concat.axis, place);
        },
        [&](const check_node& check) {
          const std::int64_t given = as_index(x, operand(0));
          if (!check.rule.allows(given)) return give_up();
          return static_cast<std::uint64_t>(given < 0 ? given + check.rule.extent : given);
        },
        [&](const gather_node& gather) {
          return moved(*x.operands[0], gather.axis, as_index(*x.operands[1], operand(1)));
        },
        [&](const reduce_node&) { return give_up(); },
        [&](const window_node&) { return give_up(); },
        [&](const product_node&) { return give_up(); },
        [&](const routine_node&) { return give_up(); });
  }

  int steps_left_ = 256;  // It bounds the depth of the recursion too.
};

}  // namespace samebits::detail::importer
