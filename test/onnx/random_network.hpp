#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "onnx/builder.hpp"

namespace test::onnx {

/// A seeded stack of layers from "x" to "y", both of shape (1, n, width). It computes its shapes as
/// exported models do. The layers have the same nodes, so that a session can share their plans, but
/// now and then one has another attribute or constant. Layers may append to "past", whose length
/// is a second one.
class random_network {
 public:
  explicit random_network(unsigned seed) : seed_(seed), random_(seed) {
    width_ = 4 * (1 + below(6));
    std::vector<s64> blocks{0};
    for (s64 count = 2 + below(3); count > 0; --count) blocks.push_back(below(kinds));
    std::string x = "x";
    for (s64 layers = 5 + below(2), odd_one = below(2 * layers); layers-- > 0;) {
      for (const s64 kind : blocks) x = block(kind, x, layers == odd_one && kind == blocks.back());
    }
    const std::string width = std::to_string(width_);
    file =
        model(input("x", f32, names{"1", "n", width}) + input("past", f32, names{"1", "m", width}) +
              pieces_ + node("Identity", {x}, {"y"}) + output("y"));
  }

  sb::onnx::named_tensors inputs(s64 length, s64 past) const {
    return {{"x", oracle().eval(sb::random_normal({1, length, width_}, seed_, 1))},
            {"past", oracle().eval(sb::random_normal({1, past, width_}, seed_, 2))}};
  }

  bytes file;

 private:
  static constexpr s64 kinds = 11;

  s64 below(s64 n) { return static_cast<s64>(random_() % static_cast<u64>(n)); }

  std::string new_name() { return sb::format("v{}", ++names_); }

  std::string op(const std::string& type, const names& inputs, const bytes& attributes = "") {
    const std::string name = new_name();
    pieces_ += node(type, inputs, {name}, attributes);
    return name;
  }

  std::string constant(const sb::any_tensor& values) {
    const std::string name = new_name();
    pieces_ += weight(name, values);
    return name;
  }

  std::string ints(const list& values) { return constant(tensor(values)); }

  std::string noise(const sb::shape& shape) {
    return constant(oracle().eval(sb::random_normal(shape, seed_, 3 + names_) * 0.25F));
  }

  /// As a list of one.
  std::string length_of(const std::string& x) {
    return op("Gather", {op("Shape", {x}), ints({1})});
  }

  std::string linear(const std::string& x) {
    const std::string product = op("MatMul", {x, noise({width_, width_})});
    return op("Add", {product, noise({width_})});
  }

  std::string block(s64 kind, const std::string& x, bool is_odd) {
    switch (kind) {
      case 0: return op("Tanh", {linear(x)});
      case 1: return op("LeakyRelu", {x}, real("alpha", is_odd ? 0.5F : 0.1F));
      case 2: return op("Mul", {x, constant(scalar(is_odd ? 0.5F : 1.5F))});
      case 3: return op("LayerNormalization", {x, noise({width_})});
      case 4: return op("Softmax", {x}, integer("axis", is_odd ? 2 : 1));
      case 5: return rolled(x, is_odd ? 3 : 2);
      case 6: return convolved(x, is_odd ? 2 : 1);
      case 7: return quantized(x);
      case 8: return recurrent(x);
      case 9: return by_length(x, is_odd ? 4 : 16);
      default: return attended(x, is_odd ? 1 : 2);
    }
  }

  /// By n / divisor places.
  std::string rolled(const std::string& x, s64 divisor) {
    const std::string n = length_of(x);
    const std::string cut = op("Div", {n, ints({divisor})});
    const std::string axis = ints({1});
    const std::string head = op("Slice", {x, ints({0}), cut, axis});
    return op("Concat", {op("Slice", {x, cut, n, axis}), head}, integer("axis", 1));
  }

  std::string convolved(const std::string& x, s64 dilation) {
    const bytes swap = integers("perm", {0, 2, 1});
    const std::string lines = op("Transpose", {x}, swap);
    const bytes spread = integers("pads", {dilation, dilation}) + integers("dilations", {dilation});
    return op("Transpose", {op("Conv", {lines, noise({width_, width_, 3})}, spread)}, swap);
  }

  std::string quantized(const std::string& x) {
    const names parts{new_name(), new_name(), new_name()};
    pieces_ += node("DynamicQuantizeLinear", {x}, parts);
    const auto codes = sb::cast<s8>(sb::random_bits({width_, width_}, seed_, names_));
    const std::string w = constant(oracle().eval(codes));
    const std::string sums = op("MatMulInteger", {parts[0], w, parts[2], constant(scalar<s8>(3))});
    const std::string scale = op("Mul", {parts[1], constant(scalar(0.004F))});
    return op("Mul", {op("Cast", {sums}, integer("to", f32)), scale});
  }

  std::string recurrent(const std::string& x) {
    const std::string steps = op("Transpose", {x}, integers("perm", {1, 0, 2}));
    const sb::shape gates{1, 3 * width_, width_};
    const std::string states =
        op("GRU", {steps, noise(gates), noise(gates)}, integer("hidden_size", width_));
    return op("Reshape", {states, op("Shape", {x})});
  }

  /// A branch and a value, both of which follow from the length alone.
  std::string by_length(const std::string& x, s64 limit) {
    const std::string n = length_of(x);
    const std::string real_n = op("Cast", {n}, integer("to", f32));
    const std::string a = new_name();
    const std::string b = new_name();
    return op("If", {op("Less", {n, ints({limit})})},
              graph("then_branch", node("Div", {x, real_n}, {a}) + output(a)) +
                  graph("else_branch", node("Neg", {x}, {b}) + output(b)));
  }

  /// Causal attention over "past" and `x`. Their concatenation is an output.
  std::string attended(const std::string& x, s64 heads) {
    const std::string all = op("Concat", {"past", linear(x)}, integer("axis", 1));
    pieces_ += output(all);
    const auto split = [&](const std::string& y, const list& order) {
      const std::string shape = op(
          "Concat", {ints({1}), length_of(y), ints({heads, width_ / heads})}, integer("axis", 0));
      return op("Transpose", {op("Reshape", {y, shape})}, integers("perm", order));
    };
    const std::string q = split(x, {0, 2, 1, 3});
    const std::string scores = op("MatMul", {q, split(all, {0, 2, 3, 1})});
    const auto places = [&](const std::string& first) {
      const std::string end = op("Squeeze", {length_of(all)});
      return op("Range", {first, end, constant(scalar<s64>(1))});
    };
    const std::string queries =
        op("Unsqueeze", {places(op("Squeeze", {length_of("past")})), ints({1})});
    const std::string is_seen = op("LessOrEqual", {places(constant(scalar<s64>(0))), queries});
    const std::string masked = op("Where", {is_seen, scores, constant(scalar(-1e9F))});
    const std::string weights = op("Softmax", {masked});
    const std::string mixed = op("MatMul", {weights, split(all, {0, 2, 1, 3})});
    const std::string joined = op("Transpose", {mixed}, integers("perm", {0, 2, 1, 3}));
    return op("Reshape", {joined, op("Shape", {x})});
  }

  unsigned seed_;
  std::mt19937 random_;
  s64 width_ = 0;
  u64 names_ = 0;
  bytes pieces_;
};

}  // namespace test::onnx
