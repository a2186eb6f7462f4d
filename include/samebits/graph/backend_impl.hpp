#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/graph/backend.hpp"

namespace samebits {

SAMEBITS_INLINE detail::array backend::upload_untyped(const detail::array& host) const {
  if (host.on_device()) detail::fail("upload", "the tensor is on a device; eval() copies it");
  detail::array own = allocate(host.type, host.shape());
  upload_untyped(own, host);
  return own;
}

/// On a device, `own` is dense.
SAMEBITS_INLINE void backend::upload_untyped(const detail::array& own,
                                             const detail::array& host) const {
  if (own.bytes() > 0) write(own, host);
}

SAMEBITS_INLINE detail::array backend::download_untyped(const detail::array& own) const {
  require_resident("download", "the tensor", own);
  detail::array host = detail::allocate_dense(own.type, own.shape());
  if (own.bytes() > 0) read(host, own);
  return host;
}

SAMEBITS_INLINE void backend::download_untyped(const detail::array& own,
                                               const detail::array& host) const {
  if (host.shape() != own.shape()) {
    detail::fail("download", "the tensor has shape {}, and the destination {}", own.shape().str(),
                 host.shape().str());
  }
  if (host.on_device()) detail::fail("download", "the destination is on a device; use assign()");
  detail::require_writable("download", host);
  require_resident("download", "the tensor", own);
  if (own.bytes() > 0) read(host, own);
}

SAMEBITS_INLINE std::vector<detail::array> backend::eval_untyped(
    std::vector<detail::node_ptr> roots) const {
  const detail::flat_graph graph(std::move(roots));
  require_values("eval", graph);
  std::vector<detail::array> outs;
  for (const detail::node_ptr& root : graph.roots())
    outs.push_back(allocate(root->type, root->shape));
  execute(graph, outs);
  return outs;
}

SAMEBITS_INLINE void backend::assign_untyped(const detail::array& out,
                                             const detail::node_ptr& x) const {
  assign_untyped({&out, 1}, {x});
}

SAMEBITS_INLINE void backend::assign_untyped(std::span<const detail::array> outs,
                                             std::vector<detail::node_ptr> roots) const {
  for (std::size_t i = 0; i < outs.size(); ++i) {
    roots[i] = detail::make_broadcast("assign", roots[i], outs[i].shape());
    require_resident("assign", "the output", outs[i]);
    detail::require_writable("assign", outs[i]);
  }
  const detail::flat_graph graph(std::move(roots));
  require_values("assign", graph);
  execute(graph, outs);
}

SAMEBITS_INLINE status backend::validate_untyped(const detail::traced_function& f) const {
  require_runnable("validate", f.graph());
  std::vector<shape> shapes;
  for (const detail::node_ptr& root : f.graph().roots()) shapes.push_back(root->shape);
  return status(std::move(shapes));
}

SAMEBITS_INLINE std::unique_ptr<const detail::program> backend::configure_untyped(
    detail::traced_function f) const {
  return make_program(prepared(std::move(f)));
}

SAMEBITS_INLINE detail::traced_function backend::prepared(detail::traced_function f) const {
  require_runnable("configure", f.graph());
  for (const detail::array* x : f.graph().tensors()) {
    if (x->memory && x->memory->frozen) return x->memory->frozen->prepared(*this, f);
  }
  return f;
}

SAMEBITS_INLINE void backend::require_runnable(std::string_view who,
                                               const detail::flat_graph& graph) const {
  for (const detail::array* x : graph.tensors()) require_resident(who, "an input", *x);
  require_exact(who, graph);
}

SAMEBITS_INLINE void backend::require_values(std::string_view who,
                                             const detail::flat_graph& graph) const {
  for (const detail::array* x : graph.tensors()) detail::require_memory(who, *x);
  require_runnable(who, graph);
}

}  // namespace samebits
