#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "samebits/onnx/file/proto.hpp"

// A model once it is linked: its names are numbers, its functions are expanded, and its nodes are
// in an order in which they can run.

namespace samebits::detail::importer {

/// The number of a value. No two graphs of a model share one.
using slot = std::uint32_t;
inline constexpr slot no_slot = std::numeric_limits<slot>::max();

class call;

/// Which input of an operator is the weights of a product, and in what shape.
struct weight_input {
  enum role : std::uint8_t {
    none,
    matrix,              ///< (batch..., terms, columns)
    transposed_matrix,   ///< (columns, terms), where the attribute transB says so
    filters,             ///< (filters, channels, taps...)
    transposed_filters,  ///< (channels, filters, taps...)
  };

  role are = none;
  std::size_t index = 1;
  bool can_be_packed = false;  ///< The operator also takes them packed for fixed16.
};

/// How one of ONNX's operators is computed, and what must be known of it as a model loads.
struct operator_record {
  void (*compute)(call&);
  std::int64_t since = 1;        ///< The first opset whose meaning `compute` has.
  bool is_elementary = false;    ///< It is for dtypes up to float.
  bool has_other_dtype = false;  ///< Its first output need not have an input's dtype.
  bool is_random = false;
  bool reads_shape_alone = false;
  bool is_recurrent = false;
  std::size_t dtype_input = 0;  ///< Otherwise it has this input's.
  weight_input weights{};
  std::string_view attributes{};  ///< The names of those that it may have, with spaces between.
};

inline bool has_word(std::string_view words, std::string_view word) {
  for (std::size_t at = 0; at < words.size();) {
    const std::string_view next = words.substr(at, words.find(' ', at) - at);
    if (next == word) return true;
    at += next.size() + 1;
  }
  return false;
}

using operator_table = std::map<std::string, operator_record, std::less<>>;

struct procedure;

/// What a matrix of weights was in the file, before it was packed.
struct packed_matrix {
  samebits::shape shape;
  dtype type;
};

/// A node.
struct instruction {
  std::optional<operator_record> op;
  std::string type;
  std::string name;          ///< For messages. A node with none goes by its first output.
  std::uint32_t number = 0;  ///< From 1, depth first.
  std::int64_t opset = 0;
  std::map<std::string, proto::attribute_ptr, std::less<>> attributes;
  std::vector<procedure> bodies;  ///< Those attributes that are graphs.
  std::vector<slot> inputs;       ///< One that is left out is `no_slot`.
  std::vector<slot> outputs;
  std::uint32_t random_ordinal = 0;  ///< How many random nodes come before it.

  /// By input: whether a product takes it in fixed16, as its second operand. It may be empty.
  std::vector<bool> in_fixed16{};
  std::optional<packed_matrix> packed{};  ///< Of its weights, if they were loaded so.

  std::string label() const { return format("{} node {}", printable(type), name); }
  bool takes_in_fixed16(std::size_t i) const { return i < in_fixed16.size() && in_fixed16[i]; }
};

/// A Dropout draws nothing unless it has the input that can ask for training.
inline bool is_random(const instruction& x) {
  if (x.type == "Dropout") return x.inputs.size() > 2 && x.inputs[2] != no_slot;
  return x.op && x.op->is_random;
}

/// A graph.
struct procedure {
  std::string attribute;  ///< Whose value it is, if it is a node's.
  std::vector<slot> inputs;
  std::vector<slot> outputs;
  std::vector<onnx::value_info> declared_inputs;
  std::vector<onnx::value_info> declared_outputs;
  std::vector<instruction> code;
  std::vector<slot> captures;  ///< What it or its own bodies read of the graphs around it.

  /// It is a region of another graph. Each layer that calls it has its own weights for these.
  bool is_region = false;
  std::vector<slot> own_weights;

  /// If it has random nodes, each call sets this to the run's seed, the count of earlier calls and
  /// the run's number.
  slot draw = no_slot;

  /// The place in `code` of each value's last reader, which for an output is the end.
  std::unordered_map<slot, std::size_t> last_use;

  bool needs(slot x, std::size_t from) const {
    const auto found = last_use.find(x);
    return found != last_use.end() && found->second >= from;
  }
};

/// The element type that an attribute gives to its node's result, if it does.
inline std::optional<proto::element_type> type_named_by(const std::string& name,
                                                        const proto::attribute& attribute) {
  if (attribute.tensor) return attribute.tensor->type;
  if (attribute.sparse) return attribute.sparse->values.type;
  if (name == "value_string" || name == "value_strings") return proto::element_type{8};
  const bool is_type =
      name == "to" || name == "dtype" || name == "output_dtype" || name == "output_datatype";
  if (!is_type || attribute.integers.size() != 1 || attribute.integers[0] == 0) return {};
  return proto::element_type{attribute.integers[0]};
}

/// An initializer, or the value of a Constant node.
struct weight {
  slot home;
  array data;                                            ///< As in `proto::tensor`.
  std::shared_ptr<const proto::sparse_tensor> sparse{};  ///< In place of `data`.
};

struct linked_model {
  procedure main;
  std::vector<weight> weights;
  std::vector<std::string> node_names;  ///< By number, for a profile.
  std::size_t slots = 0;
  onnx::model_info info;
};

}  // namespace samebits::detail::importer
