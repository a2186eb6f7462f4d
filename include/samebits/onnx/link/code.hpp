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

#include "samebits/graph/kinds/weight_format.hpp"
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
    blocks,              ///< MatMulNBits' levels, which its next two inputs scale and centre
  };

  role are = none;
  std::size_t index = 1;
  bool can_be_packed = false;  ///< The operator also takes them packed for fixed16.
};

/// How one of ONNX's operators is computed, and what must be known of it as a model loads.
struct operator_record {
  void (*compute)(call&);
  std::int64_t since = 1;        ///< The first opset whose meaning `compute` has.
  bool lacks_double = false;     ///< It is for dtypes up to float.
  bool has_other_dtype = false;  ///< Its first output need not have an input's dtype.
  bool is_random = false;
  bool reads_shape_alone = false;
  bool is_recurrent = false;
  bool is_slow_to_plan = false;  ///< Its formula is long, so that its nodes had best share a plan.
  std::size_t dtype_input = 0;   ///< Otherwise it has this input's.
  weight_input weights{};

  /// The names of those that it may have, with spaces between. One that is implemented only for
  /// some values lists them, as in "mode=0|1".
  std::string_view attributes{};

  /// Later inputs and outputs ask for what is not implemented.
  std::size_t most_inputs = std::numeric_limits<std::size_t>::max();
  std::size_t most_outputs = std::numeric_limits<std::size_t>::max();
};

/// What follows `start` in the first of the words that begins so.
inline std::optional<std::string_view> rest_of_word(std::string_view words, std::string_view start,
                                                    char between = ' ') {
  for (std::size_t at = 0; at < words.size();) {
    const std::string_view next = words.substr(at, words.find(between, at) - at);
    if (start.ends_with('=') ? next.starts_with(start) : next == start)
      return next.substr(start.size());
    at += next.size() + 1;
  }
  return std::nullopt;
}

inline bool has_word(std::string_view words, std::string_view word, char between = ' ') {
  return rest_of_word(words, word, between) == "";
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
  std::optional<weight_format> blocks{};  ///< The same, for `quantized_matmul`.

  /// The type of its first input if that is narrow, or for QuantizeLinear that of its output.
  const narrow_type* narrow = nullptr;

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != no_slot; }

  /// An attribute that is not one integer counts as left out.
  std::int64_t integer(std::string_view attribute, std::int64_t otherwise) const {
    const auto found = attributes.find(attribute);
    const bool is_given = found != attributes.end() && found->second->integers.size() == 1;
    return is_given ? found->second->integers[0] : otherwise;
  }

  std::string label() const { return format("{} node {}", printable(type), name); }
  bool takes_in_fixed16(std::size_t i) const { return i < in_fixed16.size() && in_fixed16[i]; }
};

/// A Dropout draws nothing unless it has the input that can ask for training.
inline bool is_random(const instruction& x) {
  if (x.type == "Dropout") return x.has(2);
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

  /// If it is of a narrow type, `data` has its codes, and this is its shape.
  const narrow_type* narrow = nullptr;
  samebits::shape shape{};
};

struct linked_model {
  procedure main;
  std::vector<weight> weights;
  std::vector<std::string> node_names;  ///< By number, for a profile.
  std::size_t slots = 0;
  onnx::model_info info;
};

}  // namespace samebits::detail::importer
