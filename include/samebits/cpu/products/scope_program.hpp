#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "samebits/cpu/tiles/worker.hpp"
#include "samebits/plan/products/matrix_product.hpp"

namespace samebits::detail {

/// One scope of a product's body, as an element-wise stage of its own that is run block by block:
/// the steps that compute an operand, or those that follow the sums.
class scope_program {
 public:
  /// An axis, and the most of it that one block has.
  using block_axis = std::pair<variable_id, std::int64_t>;

  /// If the scope has the sums, the values of step `sums` are read from a buffer at `sums_at`. That
  /// is the product, or the last step of its epilogue.
  scope_program(const matrix_product& product, scope_id scope, const vector<block_axis>& axes,
                vector<store> stores, vectors unit, step_id sums = no_step,
                const affine& sums_at = affine())
      : body_(cut(product, scope, axes, std::move(stores), sums, sums_at)),
        program_(body_, unit, true) {}

  scope_program(const scope_program&) = delete;
  scope_program& operator=(const scope_program&) = delete;

  /// One thread's means to run it.
  class runner {
   public:
    runner(const scope_program& of, const stage_arguments& whole, vectors unit)
        : of_(of),
          reads_(of.origins_.size()),
          writes_(whole.writes.data(), whole.writes.data() + whole.writes.size()),
          arguments_{reads_, writes_, whole.scalars},
          worker_(of.program_, arguments_, unit),
          ranges_(of.body_.space.variables.size()) {
      for (std::size_t id = 0; id < reads_.size(); ++id) reads_[id] = whole.reads[of.origins_[id]];
    }

    interval& operator[](variable_id axis) { return ranges_[axis]; }

    /// Computes the ranges that are set. Their first sum is at `sums`.
    void finish_sums(std::byte* sums) {
      const step& load = of_.body_.steps[of_.sums_];
      reads_[of_.sums_] = origin_of(sums, load.at, load.type());
      compute();
    }

    /// Computes the ranges that are set. Their first element goes to `out`.
    void compute_into(std::byte* out) {
      const store& only = of_.body_.stores[0];
      writes_[0] = origin_of(out, only.at, of_.body_.steps[only.value].type());
      compute();
    }

   private:
    /// Where position 0 would be, which lies outside the buffer.
    std::byte* origin_of(std::byte* first, const affine& at, dtype type) const {
      auto address = reinterpret_cast<std::uintptr_t>(first);
      for (const variable_id v : of_.body_.axes)
        address -= static_cast<std::uintptr_t>(at[v] * ranges_[v].start * size_of(type));
      return reinterpret_cast<std::byte*>(address);
    }

    void compute() { worker_.compute_tiles(ranges_, 0, of_.program_.tiles_in(ranges_)); }

    const scope_program& of_;
    vector<std::byte*> reads_;
    vector<std::byte*> writes_;
    stage_arguments arguments_;
    tile_worker worker_;
    vector<interval> ranges_;  // by variable
  };

 private:
  fused cut(const matrix_product& product, scope_id scope, const vector<block_axis>& axes,
            vector<store> stores, step_id sums, const affine& sums_at) {
    fused own{product.body.space, {}, {}, {product.body.scopes[scope]}, {}, std::move(stores)};
    for (const auto& [v, extent] : axes) {
      own.axes.push_back(v);
      own.space.variables[v].extent = extent;
    }
    vector<step_id> moved_to(product.body.steps.size());
    for (step_id id = 0; id < moved_to.size(); ++id) {
      step s = product.body.steps[id];
      if (s.scope != scope && !s.as<scalar_step>()) continue;
      if (id == product.id || id == sums) s = {s.source, 0, sums_at};
      if (id == sums) sums_ = own.steps.size();
      s.scope = 0;
      for (step_id& operand : s.operands) operand = moved_to[operand];
      moved_to[id] = own.steps.size();
      own.steps.push_back(std::move(s));
      origins_.push_back(id);
    }
    for (store& s : own.stores) s.value = moved_to[s.value];
    return own;
  }

  vector<step_id> origins_;  // of its steps, in the whole body
  step_id sums_ = 0;
  fused body_;
  tile_program program_;
};

}  // namespace samebits::detail
