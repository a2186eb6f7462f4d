#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/core/storage.hpp"
#include "samebits/onnx/file/narrow_types.hpp"
#include "samebits/onnx/model_info.hpp"

// The parts of onnx.proto that inference needs, as plain records.

namespace samebits::detail::importer {

/// Throws an error that a caller further up completes, with the file or the node that it is about.
template <class... Args>
[[noreturn]] void reject(std::string_view pattern, const Args&... args) {
  throw error(format(pattern, args...));
}

/// Graphs and functions may nest this deep. Protobuf's own readers stop at half of that.
inline constexpr int deepest_nesting = 64;

/// Counts the nodes, names and attributes of a model. Each takes far more memory than its few
/// bytes in the file, and a function's count once for each call.
class part_budget {
 public:
  void spend(std::size_t parts = 1) {
    spent_ += parts;
    if (spent_ > most) reject("it has more than {} nodes, names and attributes", most);
  }

 private:
  static constexpr std::size_t most = 4'000'000;
  std::size_t spent_ = 0;
};

namespace proto {

/// One of ONNX's element types.
struct element_type {
  std::int64_t number = 0;

  /// None if samebits has no such dtype.
  std::optional<any_dtype> ours() const {
    using enum dtype;
    constexpr std::nullopt_t none = std::nullopt;
    constexpr std::array<std::optional<dtype>, 17> by_number{
        none, f32, u8, s8, u16, s16, s32, s64, none, b8, f16, f64, u32, u64, none, none, bf16};
    if (number < 0 || number >= std::ssize(by_number)) return none;
    const auto found = by_number[static_cast<std::size_t>(number)];
    return found ? std::optional(any_dtype(*found)) : none;
  }

  const narrow_type* narrow() const { return find_narrow_type(number); }

  std::string name() const {
    if (const auto type = ours()) return type->name();
    if (number == 8) return "string";
    if (number == 14 || number == 15) return "complex";
    if (narrow() != nullptr) return std::string(narrow()->name);
    return number == 0 ? "undefined" : format("type {}", number);
  }
};

struct sparse_tensor;

struct tensor {
  std::string name;
  element_type type;

  /// None if the type is not one of ours. It may lie in the file's memory, at any alignment.
  std::optional<array> data;
  std::shared_ptr<const sparse_tensor> sparse;  ///< Of an initializer, in place of `data`.

  /// The bytes and the shape of a narrow type, in place of `data`.
  std::optional<array> codes{};
  samebits::shape shape{};
};

struct sparse_tensor {
  tensor values;
  tensor indices;
  samebits::shape shape;
};

struct graph;

/// A single number or string is a list of one.
struct attribute {
  std::string name;
  std::string refers_to;  ///< In a function: the attribute of the call whose value it takes.
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> strings;
  std::shared_ptr<const proto::tensor> tensor;
  std::shared_ptr<const sparse_tensor> sparse;
  std::shared_ptr<const proto::graph> graph;
};

using attribute_ptr = std::shared_ptr<const attribute>;

struct node {
  std::string name;
  std::string type;
  std::string domain;  ///< Empty for ONNX's own.
  std::string overload;
  std::vector<std::string> inputs;  ///< An empty name leaves one out.
  std::vector<std::string> outputs;
  std::vector<attribute_ptr> attributes;
};

struct graph {
  std::string name;
  std::string description;
  std::vector<node> nodes;
  std::vector<tensor> initializers;
  std::vector<onnx::value_info> inputs;
  std::vector<onnx::value_info> outputs;
};

struct function {
  std::string name;
  std::string domain;
  std::string overload;
  std::optional<std::int64_t> opset;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<attribute_ptr> defaults;
  std::vector<node> nodes;
};

struct model {
  proto::graph graph;
  std::vector<function> functions;
  onnx::model_info info;  ///< But for its inputs, outputs, operators and obstacles.
};

}  // namespace proto
}  // namespace samebits::detail::importer
