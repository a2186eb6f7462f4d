#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// Bytes that are equal exactly when what was added is.
class key {
 public:
  key() { bytes_.reserve(256); }

  key& operator<<(std::int64_t value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 128; rest >>= 7) bytes_ += static_cast<char>(rest | 128);
    bytes_ += static_cast<char>(rest);
    return *this;
  }
  key& operator<<(dtype type) { return *this << static_cast<std::int64_t>(type); }
  key& operator<<(const dims& values) {
    *this << std::ssize(values);
    for (const std::int64_t value : values) *this << value;
    return *this;
  }
  key& address(const void* p) { return *this << reinterpret_cast<std::intptr_t>(p); }

  /// All of `x` but its operands and the data of a tensor or a scalar.
  key& operator<<(const node& x) {
    *this << static_cast<std::int64_t>(x.kind.index()) << x.type << x.shape;
    address(x.function());
    if (const auto* view = x.as<view_node>()) *this << view->layout.strides << view->layout.offset;
    if (const auto* concat = x.as<concat_node>()) *this << static_cast<std::int64_t>(concat->axis);
    if (const auto* reduce = x.as<reduce_node>()) *this << reduce->axes;
    if (const auto* w = x.as<window_node>()) {
      *this << w->axes << w->size << w->stride << w->dilation << w->before;
    }
    return *this << std::ssize(x.operands);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// The nodes under some roots, each once, operands first. Nothing here recurses.
class flat_graph {
 public:
  explicit flat_graph(std::vector<node_ptr> roots) : roots_(std::move(roots)) {
    std::vector<std::pair<const node*, std::size_t>> path;  // a node and its next operand
    path.reserve(16);
    nodes_.reserve(few);
    for (const node_ptr& root : roots_) {
      if (index_of(root.get()) < 0) path.emplace_back(root.get(), 0);
      while (!path.empty()) {
        const node* x = path.back().first;
        if (const std::size_t next = path.back().second++; next == x->operands.size()) {
          add(x);
          path.pop_back();
        } else if (index_of(x->operands[next].get()) < 0) {
          path.emplace_back(x->operands[next].get(), 0);
        }
      }
    }
    structure_ << -1;
    for (const node_ptr& root : roots_) structure_ << index_of(root.get());
  }

  const std::vector<node_ptr>& roots() const { return roots_; }
  const std::vector<const node*>& nodes() const { return nodes_; }

  /// The leaves' tensors and the constants' bits, in the order of `nodes`.
  const std::vector<const array*>& tensors() const { return tensors_; }
  const std::vector<std::uint64_t>& scalars() const { return scalars_; }

  /// Equal for graphs that differ in their tensors and scalars alone.
  const key& structure() const { return structure_; }

  /// The roots of a graph in which each node is replaced by make(node, its new operands).
  template <class Make>
  std::vector<node_ptr> rebuild(Make make) const {
    std::vector<node_ptr> made;
    const auto replaced = [&](const std::vector<node_ptr>& old) {
      std::vector<node_ptr> result;
      result.reserve(old.size());
      for (const node_ptr& x : old) {
        result.push_back(made[static_cast<std::size_t>(index_of(x.get()))]);
      }
      return result;
    };
    for (const node* x : nodes_) made.push_back(make(*x, replaced(x->operands)));
    return replaced(roots_);
  }

  /// The roots, with `replacements` for the leaves' tensors.
  std::vector<node_ptr> roots_over(std::span<const array* const> replacements) const {
    auto next = replacements.begin();
    return rebuild([&](const node& x, std::vector<node_ptr> operands) {
      return x.as<leaf_node>() ? make_leaf(**next++) : x.with(std::move(operands));
    });
  }

 private:
  static constexpr std::size_t few = 16;  // searched faster than hashed

  std::int64_t index_of(const node* x) const {
    for (std::size_t i = 0; i < std::min(nodes_.size(), few); ++i) {
      if (nodes_[i] == x) return static_cast<std::int64_t>(i);
    }
    const auto found = later_.find(x);
    return found == later_.end() ? -1 : found->second;
  }

  void add(const node* x) {
    if (nodes_.size() >= few) later_.emplace(x, std::ssize(nodes_));
    nodes_.push_back(x);
    structure_ << *x;
    for (const node_ptr& operand : x->operands) structure_ << index_of(operand.get());
    if (const auto* leaf = x->as<leaf_node>()) tensors_.push_back(&leaf->data);
    if (const auto* constant = x->as<constant_node>()) scalars_.push_back(constant->bits);
  }

  std::vector<node_ptr> roots_;
  std::vector<const node*> nodes_;
  std::unordered_map<const node*, std::int64_t> later_;
  std::vector<const array*> tensors_;
  std::vector<std::uint64_t> scalars_;
  key structure_;
};

}  // namespace samebits::detail
