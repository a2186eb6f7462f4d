#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "samebits/plan/draft.hpp"

namespace samebits::detail {

/// The variables that a product adds to a draft, and the indices at which it needs its operands.
struct product_indices {
  product_step does;
  std::array<scope, 2> scopes{};
  std::array<affine, 2> operands{affine(), affine()};

  /// Nothing if the step's index would scatter the product's rows or columns.
  static std::optional<product_indices> find(draft& in, const step& s,
                                             const product_node& product) {
    vector<affine> coordinates;
    for (std::size_t axis = 0; axis < s.source->shape.size(); ++axis)
      coordinates.push_back(in.coordinate(s.source->shape, axis, s.at));
    if (!are_regular(in.body.space, coordinates, product)) return std::nullopt;
    if (product.panel_lanes > 0 && !takes_whole_panels(in.body.space, coordinates, *s.source))
      return std::nullopt;
    if (product.is_scaled() && !takes_whole_matrices(in.body.space, coordinates, *s.source))
      return std::nullopt;
    product_indices made{{&product}};
    if (product.is_scaled()) {
      made.add_packed_variables(in.body.space, *s.source, coordinates);
    } else {
      made.add_variables(in.body.space, *s.source, coordinates);
    }
    return made;
  }

 private:
  /// Each axis of the body must move one coordinate. Where the terms differ from result to result,
  /// it must do so alone, and one by one.
  static bool are_regular(const index_space& space, const vector<affine>& coordinates,
                          const product_node& product) {
    const std::size_t rank = coordinates.size();
    vector<char> is_used(space.variables.size());
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const vector<variable_id> moving = coordinates[axis].variables();
      const bool changes_terms = (product.is_causal && axis + 2 == rank) ||
                                 (product.is_transposed && axis + product.stride.size() >= rank);
      for (const variable_id v : moving) {
        if (space[v].derived() || std::exchange(is_used[v], 1) != 0) return false;
        if (changes_terms && (moving.size() > 1 || coordinates[axis][v] != 1)) return false;
      }
    }
    return true;
  }

  /// Whether the body has all columns of a packed operand, and counts them and their groups upward.
  static bool takes_whole_panels(const index_space& space, const vector<affine>& coordinates,
                                 const node& x) {
    const shape& weights = x.operands[1]->shape;
    const std::size_t first =
        x.shape.size() + 1 - weights.size();  // A segment's axis is before it.
    const std::size_t stop = x.shape.size() - x.as<product_node>()->stride.size();
    for (std::size_t axis = first; axis < stop; ++axis) {
      const affine& along = coordinates[axis];
      if (weights[axis - first] > 1 &&
          (along.offset != 0 || space.count_over(along.variables()) != x.shape[axis]))
        return false;
    }
    return true;
  }

  /// Whether the body has all rows and all columns, and counts them upward.
  static bool takes_whole_matrices(const index_space& space, const vector<affine>& coordinates,
                                   const node& x) {
    for (std::size_t axis = x.shape.size() - 2; axis < x.shape.size(); ++axis) {
      const affine& along = coordinates[axis];
      std::int64_t counted = 1;
      for (std::size_t turns = along.variables().size(); turns > 0; --turns) {
        for (const variable_id v : along.variables()) {
          if (along[v] == counted) counted *= space[v].extent;
        }
      }
      if (along.offset != 0 || counted != x.shape[axis] ||
          space.count_over(along.variables()) != counted)
        return false;
    }
    return true;
  }

  /// A result needs all the bytes of one matrix of each operand.
  void add_packed_variables(index_space& space, const node& x, const vector<affine>& coordinates) {
    using role = variable::role;
    const std::size_t rank = coordinates.size();
    does.row = space.add({role::bounded, x.shape[rank - 2], coordinates[rank - 2]});
    does.column = space.add({role::bounded, x.shape[rank - 1], coordinates[rank - 1]});
    const variable_id terms = space.add({role::tap, does.of->scaled_terms});
    for (std::size_t side = 0; side < 2; ++side) {
      const layout dense = layout::dense(x.operands[side]->shape);
      operands[side] = affine::of(space.add({role::tap, dense.shape[rank]}));
      for (std::size_t axis = 0; axis < rank; ++axis) {
        if (dense.shape[axis] > 1) operands[side].add(coordinates[axis], dense.strides[axis]);
      }
      scopes[side].taps = {terms};
    }
  }

  void add_variables(index_space& space, const node& x, vector<affine> coordinates) {
    using role = variable::role;
    const product_node& product = *does.of;
    if (product.segment > 0) {
      does.segment = space.add({role::bounded, x.shape[0], coordinates[0]});
      coordinates.erase(coordinates.begin());
    }
    const std::size_t rank = coordinates.size();
    if (product.is_causal) {
      affine count = coordinates[rank - 2];
      count.offset += product.first_row_terms;
      does.reach = space.add({role::bounded, 1, count});
    }

    const shape& image = x.operands[0]->shape;
    const shape& weights = x.operands[1]->shape;
    std::array<vector<affine>, 2> places{coordinates, coordinates};
    vector<variable_id> terms;
    for (std::size_t k = 0, axis = rank - product.stride.size(); axis < rank; ++k, ++axis) {
      terms.push_back(space.add({role::tap, weights[axis]}));
      // For a transposed product this is no real place. It only records the axis and the offset,
      // from which products/parts.hpp works out each part's taps and places.
      affine place = affine::of(terms.back(), product.dilation[k]);
      place.add(coordinates[axis], product.is_transposed ? 1 : product.stride[k]);
      place.offset += product.is_transposed ? product.before[k] : -product.before[k];
      scopes[0].guards.push_back(space.add({role::bounded, image[axis], place}));
      places[0][axis] = affine::of(scopes[0].guards.back());
      places[1][axis] = affine::of(terms.back());
    }
    terms.push_back(space.add({role::tap, image[rank]}));
    for (std::size_t side = 0; side < 2; ++side) {
      places[side].push_back(affine::of(terms.back()));
      const layout dense = layout::dense(x.operands[side]->shape);
      for (std::size_t axis = 0; axis <= rank; ++axis) {
        if (dense.shape[axis] > 1) operands[side].add(places[side][axis], dense.strides[axis]);
      }
      scopes[side].taps = terms;
    }
  }
};

}  // namespace samebits::detail
