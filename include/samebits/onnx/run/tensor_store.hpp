#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/onnx/run/small_values.hpp"
#include "samebits/support/bounded_cache.hpp"
#include "samebits/support/fork_safe.hpp"
#include "samebits/transforms/folded_constants.hpp"

namespace samebits::detail::importer {

inline any_expr as_expr(node_ptr x) {
  const any_dtype type(x->type);
  return {std::move(x), type};
}

inline any_tensor as_tensor(array x) {
  const any_dtype type(x.type);
  return {std::move(x), type};
}

/// The tensor that `x` merely reads, or null.
inline const array* tensor_in(const any_expr& x) {
  const auto* leaf = x.untyped()->as<leaf_node>();
  return leaf != nullptr ? &leaf->data : nullptr;
}

/// The one element of a host tensor, everywhere in `extents`. A kernel takes it as an argument.
inline node_ptr as_constant(const array& x, const shape& extents) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, x.data(), facts(x.type).size);
  return make_constant(x.type, x.type == dtype::b8 && bits != 0 ? 1 : bits, extents);
}

/// Computes a session's expressions, whose tensors may be on the host or on its backend. Small
/// ones stay on the host, where shapes are worked out. Any thread may call it.
class tensor_store {
 public:
  explicit tensor_store(std::shared_ptr<const backend> on)
      : on_(std::move(on)), is_device_(on_->empty<std::uint8_t>({1}).on_device()) {}

  const backend& on() const { return *on_; }
  bool is_device() const { return is_device_; }
  layout_preferences preferences() const { return backend_access::preferences(*on_); }
  const backend& host() const { return is_device_ ? host_ : *on_; }

  /// `x` where the backend can reach it. It may be shared, and so must not be written.
  array resident(const array& x) {
    if (!is_device_ || !x.memory || x.on_device()) return x;
    if (!is_small_on_host(x)) return on_->upload_untyped(x);
    std::string identity;
    describe(identity, x);
    return uploaded_.with([&](bounded_cache<array>& uploaded) {
      constexpr std::int64_t least_buffer = 4 << 10;
      if (const array* known = uploaded.find(identity)) return *known;
      return uploaded.insert(identity, on_->upload_untyped(x), least_buffer + x.bytes());
    });
  }

  /// The same expressions, over such tensors.
  std::vector<any_expr> resident(const std::vector<any_expr>& xs) {
    if (!is_device_) return xs;
    std::vector<node_ptr> roots;
    roots.reserve(xs.size());
    for (const any_expr& x : xs) roots.push_back(x.untyped());
    roots = flat_graph(std::move(roots)).rebuild([&](const node& x, std::vector<node_ptr> below) {
      const auto* leaf = x.as<leaf_node>();
      return leaf != nullptr ? make_leaf(resident(leaf->data)) : x.with(std::move(below));
    });
    std::vector<any_expr> results(xs.size());
    std::transform(roots.begin(), roots.end(), results.begin(), as_expr);
    return results;
  }

  /// Computes into new tensors on the backend.
  std::vector<any_tensor> eval(const std::vector<any_expr>& xs) { return on_->eval(resident(xs)); }
  any_tensor eval(const any_expr& x) { return eval(std::vector{x})[0]; }

  /// Computes where that is cheapest: on the host, unless a tensor is on the device already.
  any_tensor eval_anywhere(const any_expr& x) {
    if (const array* tensor = tensor_in(x); tensor && tensor->layout.is_dense())
      return as_tensor(*tensor);
    // A backend packs operands for itself.
    const auto* routine = x.untyped()->as<routine_node>();
    if (routine != nullptr && routine->packs()) return eval(x);
    if (auto values = small_values::of(*x.untyped())) return as_tensor(std::move(*values));
    const flat_graph graph({x.untyped()});
    const auto is_on_device = [](const array* y) { return y->on_device(); };
    if (std::any_of(graph.tensors().begin(), graph.tensors().end(), is_on_device)) return eval(x);
    return host().eval(x);
  }

  /// The same, where the backend can reach them.
  array computed(const node_ptr& x) { return resident(eval_anywhere(as_expr(x)).untyped()); }

  /// The values of `x`, row-major on the host. They may be shared.
  any_tensor on_host(const any_expr& x) {
    const any_tensor values = eval_anywhere(x);
    return values.on_device() ? on_->download(values) : values;
  }

 private:
  std::shared_ptr<const backend> on_;
  bool is_device_;
  cpu host_;

  fork_safe<bounded_cache<array>> uploaded_;
};

}  // namespace samebits::detail::importer
