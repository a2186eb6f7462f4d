#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "samebits/cpu/tiles/step.hpp"
#include "samebits/graph/product_loops.hpp"

namespace samebits::detail {

/// Where a matrix of floats lies.
struct matrix_axes {
  variable_id batch;  ///< This and `row` may be `no_variable`.
  variable_id row;
  variable_id column;

  /// Whether each row lies side by side at these positions.
  bool fit(const affine& at) const {
    const vector<variable_id> used = at.variables();
    const auto is_own = [&](variable_id v) { return v == batch || v == row || v == column; };
    return at[column] == 1 && std::all_of(used.begin(), used.end(), is_own);
  }

  std::int64_t pitch_of(const affine& at) const { return row != no_variable ? at[row] : 0; }

  float* element(std::byte* tensor, const affine& at, std::int64_t in_batch, std::int64_t in_row,
                 std::int64_t in_column) const {
    return reinterpret_cast<float*>(tensor) + at.offset +
           (batch != no_variable ? at[batch] * in_batch : 0) + pitch_of(at) * in_row + in_column;
  }
};

/// The steps after a product of floats that make up a `sum_epilogue`. There may be none.
class epilogue_steps {
 public:
  epilogue_steps(const fused& body, const matrix_axes& axes)
      : body_(body), axes_(axes), last_(body.product().value()) {
    const auto is_matrix = [&](const step& s) { return is_load(s) && axes.fit(s.at); };
    const auto is_line = [&](const step& s) { return is_matrix(s) && axes.pitch_of(s.at) == 0; };
    const auto is_one_value = [](const step& s) {
      return s.as<scalar_step>() || (is_load(s) && s.at.variables().empty());
    };
    bias_ = take(opcode::add, is_line);
    residual_ = take(opcode::add, is_matrix);
    lowest_ = take(opcode::maximum, is_one_value);
    highest_ = take(opcode::minimum, is_one_value);
  }

  /// The step whose values it gives.
  step_id last() const { return last_; }

  /// For the matrix that starts at this place. The caller says where its results go.
  sum_epilogue from(const stage_arguments& arguments, std::int64_t batch, std::int64_t row,
                    std::int64_t column) const {
    const auto element = [&](step_id id) {
      return axes_.element(arguments.reads[id], body_.steps[id].at, batch, row, column);
    };
    sum_epilogue made;
    if (bias_ != no_step) made.bias = element(bias_);
    if (residual_ != no_step) {
      made.residual = element(residual_);
      made.residual_pitch = axes_.pitch_of(body_.steps[residual_].at);
    }
    if (lowest_ != no_step) made.lowest = value_of(lowest_, arguments);
    if (highest_ != no_step) made.highest = value_of(highest_, arguments);
    if (std::isnan(made.lowest)) made.highest = made.lowest;
    return made;
  }

 private:
  static bool is_load(const step& s) { return s.as<load_step>() && s.operands.empty(); }

  /// If the last step's only use is this operator, that joins, and its other operand is returned.
  template <class Fits>
  step_id take(opcode code, Fits fits) {
    const auto uses_it = [&](const step& s) { return s.operands.contains(last_); };
    const auto stores_it = [&](const store& s) { return s.value == last_; };
    if (std::count_if(body_.steps.begin(), body_.steps.end(), uses_it) != 1 ||
        std::any_of(body_.stores.begin(), body_.stores.end(), stores_it))
      return no_step;
    const step* const user = std::find_if(body_.steps.begin(), body_.steps.end(), uses_it);
    const auto* map = user->as<map_step>();
    if (map == nullptr || map->function->in_chain.code != code || user->type() != dtype::f32)
      return no_step;
    const step_id other = user->operands[user->operands[0] == last_ ? 1 : 0];
    if (body_.steps[other].type() != dtype::f32 || !fits(body_.steps[other])) return no_step;
    last_ = static_cast<step_id>(user - body_.steps.begin());
    return other;
  }

  float value_of(step_id id, const stage_arguments& arguments) const {
    const step& s = body_.steps[id];
    const auto* scalar = s.as<scalar_step>();
    if (scalar == nullptr) return reinterpret_cast<const float*>(arguments.reads[id])[s.at.offset];
    float x = 0;
    std::memcpy(&x, &arguments.scalars[scalar->slot], sizeof x);
    return x;
  }

  const fused& body_;
  matrix_axes axes_;
  step_id last_;
  step_id bias_ = no_step;
  step_id residual_ = no_step;
  step_id lowest_ = no_step;
  step_id highest_ = no_step;
};

}  // namespace samebits::detail
