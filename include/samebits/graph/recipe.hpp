#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/graph/expr.hpp"
#include "samebits/graph/flat_graph.hpp"

namespace samebits {

/// Stands for a tensor in `validate` and `configure`. Without strides it is row-major.
template <element T>
struct info {
  samebits::shape shape{};
  dims strides{};
};

/// The elements of an output from `start` up to `stop`. Axes not listed are taken whole.
struct window {
  dims start{};
  dims stop{};
};

namespace detail {

inline void require_writable(std::string_view who, const array& out) {
  if (out.layout.overlaps_itself()) {
    fail(who, "the output overlaps itself: shape {}, strides {}", out.shape().str(),
         out.layout.strides.str());
  }
}

/// Throws if `x` stands for a parameter of a traced function, and so has no values.
inline void require_memory(std::string_view who, const array& x) {
  if (x.memory) return;
  fail(who,
       "the expression depends on a parameter of a function given to configure() or validate(), "
       "which has a shape but no values; use it only to build that function's result");
}

/// The part of `whole` that `part` selects.
inline layout cut_window(layout whole, const window& part) {
  bool inside = part.start.size() == part.stop.size() && part.start.size() <= whole.rank();
  const shape extents = whole.shape;
  for (std::size_t axis = 0; inside && axis < part.start.size(); ++axis) {
    const std::int64_t stop = part.stop[axis] == end ? extents[axis] : part.stop[axis];
    inside = 0 <= part.start[axis] && part.start[axis] <= stop && stop <= extents[axis];
    whole = whole.sliced(static_cast<std::int64_t>(axis), part.start[axis], stop);
  }
  if (!inside) {
    fail("run", "the window from {} to {} is not within the output's shape {}", part.start.str(),
         part.stop.str(), extents.str());
  }
  return whole;
}

/// A function of expressions, traced once over leaves that have no memory.
class recipe {
 public:
  template <class F, class... Ts>
  static recipe trace(std::string_view who, F& f, const info<Ts>&... infos) {
    std::vector<node_ptr> parameters{parameter(dtype_for<Ts>, infos.shape, infos.strides)...};
    const auto call = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return node_of(f(expr<Ts>(parameters[I])...));
    };
    node_ptr result = call(std::index_sequence_for<Ts...>());
    return {who, std::move(result), std::move(parameters)};
  }

  const flat_graph& graph() const { return graph_; }
  const shape& result_shape() const {
    if (graph_.roots().empty()) fail_moved_from("configured");
    return graph_.roots()[0]->shape;
  }

  /// The graph's tensors as traced: those that `f` captured, and the parameters' layouts.
  const std::vector<const array*>& examples() const { return graph_.tensors(); }

  /// The graph's tensors for a run on `inputs` into `out`, once their shapes are checked.
  std::vector<const array*> bind(const array& out, std::span<const array* const> inputs) const {
    if (out.shape() != result_shape()) {
      fail("run", "the output has shape {}, but {} was configured", out.shape().str(),
           result_shape().str());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]->shape() != parameters_[i]->shape) {
        fail("run", "input {} has shape {}, but {} was configured", i, inputs[i]->shape().str(),
             parameters_[i]->shape.str());
      }
    }
    require_writable("run", out);
    std::vector<const array*> tensors = graph_.tensors();
    for (const auto& [leaf, input] : uses_) tensors[leaf] = inputs[input];
    return tensors;
  }

  /// The expression for `part` of the result, over bound `tensors`.
  node_ptr cut(std::span<const array* const> tensors, const window& part) const {
    return make_view(graph_.roots_over(tensors)[0],
                     [&](const layout& whole) { return cut_window(whole, part); });
  }

 private:
  recipe(std::string_view who, node_ptr result, std::vector<node_ptr> parameters)
      : graph_({std::move(result)}), parameters_(std::move(parameters)) {
    for (std::size_t leaf = 0; leaf < graph_.tensors().size(); ++leaf) {
      const array* x = graph_.tensors()[leaf];
      const auto own = std::find_if(parameters_.begin(), parameters_.end(), [&](const node_ptr& p) {
        return x == &p->as<leaf_node>()->data;
      });
      if (own == parameters_.end()) {
        require_memory(who, *x);
      } else {
        uses_.emplace_back(leaf, own - parameters_.begin());
      }
    }
  }

  static node_ptr parameter(dtype type, const shape& shape, const dims& strides) {
    const layout places =
        strides.empty() ? layout::dense(shape) : layout::checked("info", shape, strides, 0);
    return make_leaf({nullptr, places, type});
  }

  flat_graph graph_;
  std::vector<node_ptr> parameters_;
  std::vector<std::pair<std::size_t, std::size_t>> uses_;  // a leaf, and the input that it is
};

template <class F, class... Ts>
using traced_dtype = samebits::dtype_of<std::remove_cvref_t<std::invoke_result_t<F&, expr<Ts>...>>>;

/// A parameter that takes `tensor<T>` and `tensor<const T>` alike, with no copy.
template <class T>
class input {
 public:
  input(const tensor<T>& x) : data(&x.untyped()) {}
  input(const tensor<const T>& x) : data(&x.untyped()) {}
  const array* data;
};

}  // namespace detail
}  // namespace samebits
