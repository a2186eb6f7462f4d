#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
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

/// How one of ONNX's operators is computed, and what must be known of it as a model loads.
struct operator_record {
  void (*compute)(call&);
  std::int64_t since = 1;        ///< The first opset whose meaning `compute` has.
  bool is_elementary = false;    ///< It is for dtypes up to float.
  bool has_other_dtype = false;  ///< Its first output need not have its first input's dtype.
  bool is_random = false;
};

using operator_table = std::map<std::string, operator_record, std::less<>>;

struct procedure;

/// A node.
struct instruction {
  const operator_record* op = nullptr;
  std::string type;
  std::string name;          ///< For messages. A node with none goes by its first output.
  std::uint32_t number = 0;  ///< From 1, depth first.
  std::int64_t opset = 0;
  std::map<std::string, proto::attribute_ptr, std::less<>> attributes;
  std::vector<procedure> bodies;  ///< Those attributes that are graphs.
  std::vector<slot> inputs;       ///< One that is left out is `no_slot`.
  std::vector<slot> outputs;
  std::uint32_t random_ordinal = 0;  ///< How many random nodes come before it.

  std::string label() const { return format("{} node {}", printable(type), name); }
};

/// A graph.
struct procedure {
  std::string attribute;  ///< Whose value it is, if it is a node's.
  std::vector<slot> inputs;
  std::vector<slot> outputs;
  std::vector<onnx::value_info> declared_inputs;
  std::vector<onnx::value_info> declared_outputs;
  std::vector<instruction> code;
  std::vector<slot> captures;  ///< What it or its own bodies read of the graphs around it.

  /// If it has random nodes, each call sets this to the run's seed and the count of earlier calls.
  slot draw = no_slot;

  /// The place in `code` of each value's last reader, which for an output is the end.
  std::unordered_map<slot, std::size_t> last_use;

  bool needs(slot x, std::size_t from) const {
    const auto found = last_use.find(x);
    return found != last_use.end() && found->second >= from;
  }
};

/// An initializer, or the value of a Constant node.
struct weight {
  slot home;
  array data;  ///< As in `proto::tensor`.
};

struct linked_model {
  procedure main;
  std::vector<weight> weights;
  std::vector<std::string> node_names;  ///< By number, for a profile.
  std::size_t slots = 0;
  onnx::model_info info;
};

}  // namespace samebits::detail::importer
