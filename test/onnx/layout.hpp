#pragma once

#include <numeric>

#include "node.hpp"

namespace samebits::onnx_test {

inline list extents_of(const auto& x) { return {x.shape().begin(), x.shape().end()}; }

inline expr<float> reshaped(node& n, floats x) {
  list to = n.ints(1);
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0 && n.integer("allowzero") == 0) to[i] = x.shape()[i];
  }
  return reshape(x, to);
}

inline expr<float> flattened(node& n, floats x) {
  const list from = extents_of(x);
  const i64 axis = n.integer("axis", 1);
  const auto split = (axis < 0 ? from.end() : from.begin()) + axis;
  return reshape(x, {std::reduce(from.begin(), split, i64{1}, std::multiplies()), -1});
}

inline expr<float> unsqueezed(node& n, expr<float> x) {
  list axes = n.ints(1, n.ints("axes"));
  for (i64& axis : axes) axis += axis < 0 ? i64(x.rank() + axes.size()) : 0;
  std::ranges::sort(axes);
  for (const i64 axis : axes) x = expand_dims(x, axis);
  return x;
}

/// Index i counted from the other end is -1 - i.
inline expr<float> sliced(node& n, expr<float> x) {
  const list starts = n.ints(1), stops = n.ints(2);
  const list axes = n.ints(3, axes_from(0, starts.size())), steps = n.ints(4, list(axes.size(), 1));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = steps[i] > 0 ? slice(x, axes[i], starts[i], stops[i], steps[i])
                     : slice(flip(x, axes[i]), axes[i], -1 - starts[i], -1 - stops[i], -steps[i]);
  }
  return x;
}

inline void split_up(node& n) {
  const i64 axis = n.integer("axis");
  i64 start = 0;
  for (const i64 size :
       n.ints(1, list(n.output_count(), n.in().shape()[axis] / n.output_count()))) {
    n.give(slice(n.in(), axis, start, start + size));
    start += size;
  }
}

inline expr<float> concatenated(node& n, floats first) {
  std::vector parts{first};
  for (int i = 1; i < n.input_count(); ++i) parts.push_back(n.in(i));
  return concatenate(n.integer("axis"), parts);
}

template <class T>
expr<T> padded(node& n, expr<T> x) {
  const std::string mode = n.text("mode", "constant");
  const list pads = n.ints(1);
  for (const i64 axis : axes_from(0, x.rank())) {
    const i64 before = pads[axis], after = pads[axis + x.rank()];
    x = mode == "constant"
            ? pad(x, axis, before, after, n.scalar<T>(2))
            : pad(x, axis, before, after, mode == "edge" ? border::edge : border::reflect);
  }
  return x;
}

inline expr<float> depth_to_space(node& n, floats x) {
  const i64 b = n.integer("blocksize"), batch = x.shape()[0], h = x.shape()[2], w = x.shape()[3];
  const auto blocks = n.text("mode", "DCR") == "DCR"
                          ? transpose(reshape(x, {batch, b, b, -1, h, w}), {0, 3, 4, 1, 5, 2})
                          : transpose(reshape(x, {batch, -1, b, b, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {batch, -1, h * b, w * b});
}

inline expr<float> space_to_depth(node& n, floats x) {
  const i64 b = n.integer("blocksize"), batch = x.shape()[0];
  const i64 h = x.shape()[2] / b, w = x.shape()[3] / b;
  return reshape(transpose(reshape(x, {batch, -1, h, b, w, b}), {0, 3, 5, 1, 2, 4}),
                 {batch, -1, h, w});
}

/// Column less row, over the last two axes.
inline expr<i64> diagonal_number(const auto& x) {
  return arange<i64>(x.shape()[x.rank() - 1]) -
         expand_dims(arange<i64>(x.shape()[x.rank() - 2]), 1);
}

inline expr<i64> triangle(node& n, const expr<i64>& x) {
  const i64 k = n.ints(1, {0})[0];
  return n.integer("upper", 1) != 0 ? triu(x, k) : tril(x, k);
}

inline void eye_like(node& n) {
  with_type<i32, float, double>(n.integer("dtype", n.type()), [&]<class T>(T) {
    n.give(cast<T>(diagonal_number(n.in<i32>()) == n.integer("k")));
  });
}

inline void constant_of_shape(node& n) {
  const onnx::TensorProto& value = n.attribute("value")->t();
  if (value.data_type() == onnx_type<float>) {
    return n.give(full<float>(n.ints(0), value.float_data(0)));
  }
  n.give(full<i32>(n.ints(0), value.int32_data(0)));
}

inline void one_hot(node& n) {
  with_type<float, i64>(n.type(), [&]<class Index>(Index) {
    with_type<float, i32>(n.type(2), [&]<class T>(T) {
      const auto depth = i64(n.scalar<float>(1));
      const i64 axis = n.integer("axis", -1);
      const auto index = expand_dims(remainder(cast<i64>(n.in<Index>()), depth), axis);
      const auto places =
          followed_by(arange<i64>(depth), (axis < 0 ? 0 : i64(index.rank())) - 1 - axis);
      n.give(where(index == places, slice(n.in<T>(2), 0, 1, 2), slice(n.in<T>(2), 0, 0, 1)));
    });
  });
}

inline void dropout(node& n) {
  if (n.has(2)) throw left_out("random numbers");
  n.give(n.in());
  if (n.output_count() == 2) n.give(full<bool>(n.in().shape(), true));
}

inline recipes layout_recipes() {
  return {
      {"Concat", of<float>(concatenated)},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", of<float>(depth_to_space)},
      {"Dropout", dropout},
      {"Expand", of<float>([](node& n, floats x) { return x * full<float>(n.ints(1), 1.F); })},
      {"EyeLike", eye_like},
      {"Flatten", of<float>(flattened)},
      {"Identity", of<float>([](node&, floats x) { return x; })},
      {"OneHot", one_hot},
      {"Pad", of<float, i32>([](node& n, const auto& x) { return padded(n, x); })},
      {"Range", of<float, i32>([]<class T>(node& n, const expr<T>& start) {
         const double steps = double(n.scalar<T>(1) - n.scalar<T>(0)) / n.scalar<T>(2);
         return start + arange<T>(i64(std::ceil(steps))) * n.in<T>(2);
       })},
      {"Reshape", of<float>(reshaped)},
      {"Slice", of<float>(sliced)},
      {"SpaceToDepth", of<float>(space_to_depth)},
      {"Split", split_up},
      {"Squeeze", of<float>([](node& n, floats x) { return squeeze(x, n.ints(1)); })},
      {"Tile", of<float>([](node& n, floats x) { return tile(x, n.ints(1)); })},
      {"Transpose", of<float>([](node& n, floats x) {
         return n.attribute("perm") ? transpose(x, n.ints("perm")) : transpose(x);
       })},
      {"Trilu", of<i64>(triangle)},
      {"Unsqueeze", of<float>(unsqueezed)},
  };
}

}  // namespace samebits::onnx_test
