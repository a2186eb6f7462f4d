#pragma once

#include <concepts>
#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "harness/harness.hpp"
#include "samebits/onnx.hpp"

/// Writes ONNX files. Each function gives the bytes of some fields, and a graph or a model is such
/// pieces added together:
///
///     model(input("x", f32, {"n"}) + node("Relu", {"x"}, {"y"}) + output("y"))
namespace test::onnx {

using bytes = std::string;
using names = std::vector<std::string>;
using list = std::vector<s64>;

// ONNX's numbers of element types.
inline constexpr int f32 = 1, text = 8, boolean = 9, i32 = 6, i64 = 7, f64 = 11;

inline bytes field(std::uint32_t number, const bytes& contents) {
  bytes out;
  protozero::pbf_writer(out).add_bytes(number, contents);
  return out;
}

inline bytes integer_field(std::uint32_t number, s64 value) {
  bytes out;
  protozero::pbf_writer(out).add_int64(number, value);
  return out;
}

inline bytes float_field(std::uint32_t number, float value) {
  bytes out;
  protozero::pbf_writer(out).add_float(number, value);
  return out;
}

inline bytes fields(std::uint32_t number, const names& all) {
  bytes out;
  for (const std::string& one : all) out += field(number, one);
  return out;
}

inline int type_of(sb::any_dtype type) {
  const names by_number{"",       "float",  "uint8", "int8", "uint16",  "int16",
                        "int32",  "int64",  "",      "bool", "half",    "double",
                        "uint32", "uint64", "",      "",     "bfloat16"};
  return int(std::find(by_number.begin(), by_number.end(), type.name()) - by_number.begin());
}

/// All of a TensorProto but its elements.
inline bytes tensor_header(const std::string& name, int type, const list& extents) {
  bytes out = field(8, name) + integer_field(2, type);
  for (const s64 extent : extents) out += integer_field(1, extent);
  return out;
}

inline bytes raw(const sb::any_tensor& x) {
  return {reinterpret_cast<const char*>(x.untyped().data()), std::size_t(x.untyped().bytes())};
}

inline bytes tensor_proto(const std::string& name, const sb::any_tensor& x) {
  return tensor_header(name, type_of(x.dtype()), {x.shape().begin(), x.shape().end()}) +
         field(9, raw(x));
}

// The fields of a node.

inline bytes attribute(const std::string& name, const bytes& value) {
  return field(5, field(1, name) + value);
}

inline bytes integer(const std::string& name, s64 x) {
  return attribute(name, integer_field(3, x));
}
inline bytes real(const std::string& name, float x) { return attribute(name, float_field(2, x)); }
inline bytes string(const std::string& name, const bytes& x) {
  return attribute(name, field(4, x));
}
inline bytes graph(const std::string& name, const bytes& g) { return attribute(name, field(6, g)); }
inline bytes named(const std::string& name) { return field(3, name); }
inline bytes domain(const std::string& name) { return field(7, name); }

inline bytes integers(const std::string& name, const list& xs) {
  bytes values;
  for (const s64 x : xs) values += integer_field(8, x);
  return attribute(name, values);
}

// The fields of a graph.

/// A function's nodes are its field 7.
inline bytes node(const std::string& type, const names& inputs, const names& outputs,
                  const bytes& more = "", std::uint32_t number = 1) {
  return field(number, field(4, type) + fields(1, inputs) + fields(2, outputs) + more);
}

inline bytes weight(const std::string& name, const sb::any_tensor& x) {
  return field(5, tensor_proto(name, x));
}

/// An axis is a number or a name. With no list of them, even the rank is open.
inline bytes input(const std::string& name, int type, const std::optional<names>& axes = {}) {
  bytes shape;
  for (const std::string& axis : axes.value_or(names()))
    shape += field(1, axis[0] <= '9' ? integer_field(1, std::stoll(axis)) : field(2, axis));
  const bytes tensor = integer_field(1, type) + (axes ? field(2, shape) : "");
  return field(11, field(1, name) + field(2, field(1, tensor)));
}

inline bytes output(const std::string& name) { return field(12, field(1, name)); }

// The fields of a model.

inline bytes model(const bytes& graph, int opset = 18) {
  return integer_field(1, 8) + field(7, graph) + field(8, integer_field(2, opset));
}

inline bytes function(const std::string& name, const names& inputs, const names& outputs,
                      const bytes& nodes) {
  return field(25,
               field(1, name) + field(10, "own") + fields(4, inputs) + fields(5, outputs) + nodes);
}

// Running them.

template <class T>
sb::tensor<T> scalar(T value) {
  return tensor<T>({value}, {});
}

inline sb::onnx::session load(const bytes& model, const sb::backend& on = cpu()) {
  return sb::onnx::session::from_bytes(on, model);
}

inline void check_outputs(const sb::backend& on, const sb::onnx::named_tensors& got,
                          const sb::onnx::named_tensors& wanted) {
  for (const auto& [name, y] : wanted) {
    REQUIRE(got.at(name).dtype() == y.dtype());
    check_same_bits(name, on.download(got.at(name)).untyped(), y.untyped());
  }
}

/// Runs a model twice on every backend, so that its kept plans are checked too.
inline void check_model(const bytes& model, const sb::onnx::named_tensors& inputs,
                        const sb::onnx::named_tensors& wanted) {
  for (const sb::backend* on : backends()) {
    const sb::onnx::session net = load(model, *on);
    for (int turn = 0; turn < 2; ++turn) check_outputs(*on, net.run(inputs), wanted);
  }
}

/// One node, whose first input is fed and whose others are weights. Without one, it is left out.
inline void check_node(const std::string& type,
                       const std::vector<std::optional<sb::any_tensor>>& xs,
                       const bytes& attributes, const sb::any_tensor& wanted, int opset = 18) {
  INFO(type << " in opset " << opset);
  bytes pieces = input("x0", type_of(xs[0]->dtype()));
  names inputs{"x0"};
  for (std::size_t i = 1; i < xs.size(); ++i) {
    inputs.push_back(xs[i] ? sb::format("x{}", i) : "");
    if (xs[i]) pieces += weight(inputs.back(), *xs[i]);
  }
  check_model(model(pieces + node(type, inputs, {"y"}, attributes) + output("y"), opset),
              {{"x0", *xs[0]}}, {{"y", wanted}});
}

}  // namespace test::onnx
