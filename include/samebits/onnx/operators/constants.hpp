#pragma once

#include <algorithm>
#include <cstddef>

#include "samebits/onnx/operators/indexing.hpp"

// Tensors that are made from nothing, or from a shape.

namespace samebits::detail::importer {

inline any_expr densified(const proto::sparse_tensor& sparse) {
  const any_expr values = as_tensor(sparse.values.data.value());
  const any_expr indices = as_tensor(sparse.indices.data.value());
  const any_expr positions =
      indices.rank() == 2 ? row_major_position(indices, sparse.shape) : indices;
  return reshape(scatter(zeros({sparse.shape.count()}, values.dtype()), positions, values, 0),
                 sparse.shape);
}

/// The linker has made weights of those whose value is a tensor.
inline void constant_value(call& c) {
  if (c.attribute("value_float") != nullptr) return c.give(constant(c.real("value_float")));
  if (c.attribute("value_int") != nullptr) return c.give(constant(c.integer("value_int")));
  if (const auto* reals = c.attribute("value_floats")) return c.give(tensor_of(reals->reals));
  if (const auto* ints = c.attribute("value_ints")) return c.give(tensor_of(ints->integers));
  const auto* sparse = c.attribute("sparse_value");
  if (sparse == nullptr || !sparse->sparse) reject("it has no value");
  c.give(densified(*sparse->sparse));
}

inline void constant_of_shape(call& c) {
  const auto* given = c.attribute("value");
  if (given == nullptr) return c.give(zeros(c.ints(0), float_dtype));
  if (!given->tensor || !given->tensor->data || given->tensor->data->shape().count() != 1)
    reject("its value must be a tensor of one element");
  c.give(as_expr(as_constant(*given->tensor->data, c.ints(0))));
}

/// Element i is start + i * delta.
inline void range(call& c) {
  const any_dtype type = c.wide().dtype();
  if (c.scalar<double>(2) == 0) reject("its delta is 0");
  const auto of = [&](std::size_t i) {
    if (type.is_integer()) return any_expr(constant(c.scalar(i)));
    return cast(any_expr(constant(c.scalar<double>(i))), type);
  };
  const any_expr length = of(1) - of(0);
  const any_expr steps = type.is_integer() ? -divide(-length, of(2), downward)
                                           : cast(ceil(length / of(2)), index_dtype);
  const i64 count = std::max<i64>(c.evaluated(steps), 0);
  c.give_rounded(of(0) + arange(count, length.dtype()) * of(2));
}

inline void eye_like(call& c) {
  const shape& extents = c.with_rank(0, 2, 2).shape();
  c.give_fixed(cast(places_along(extents, 1) - places_along(extents, 0) == c.integer("k", 0),
                    c.dtype("dtype", c.in().dtype())));
}

inline void shape_of(call& c) {
  const shape& all = c.in().shape();
  const layout part =
      layout::dense({all.size()}).sliced(0, c.integer("start", 0), c.integer("end", end));
  c.give_fixed(
      tensor_of(list(all.begin() + part.offset, all.begin() + part.offset + part.shape[0])));
}

inline operator_table constant_operators() {
  return {
      {"Constant", {constant_value}},
      {"ConstantOfShape", {constant_of_shape}},
      {"EyeLike", {eye_like}},
      {"Range", {range}},
      {"Shape", {.compute = shape_of, .has_other_dtype = true, .reads_shape_alone = true}},
      {"Size",
       {.compute = [](call& c) { c.give_fixed(constant(c.in().size())); },
        .has_other_dtype = true,
        .reads_shape_alone = true}},
  };
}

}  // namespace samebits::detail::importer
