#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/support/vector.hpp"

namespace samebits::detail {

using variable_id = std::size_t;
inline constexpr variable_id no_variable = ~variable_id{0};

/// offset + sum of coefficient * variable: every index and address in a fused computation.
class affine {
 public:
  explicit affine(std::int64_t constant = 0) : offset(constant) {}

  static affine of(variable_id v, std::int64_t coefficient = 1) {
    affine form;
    form.set(v, coefficient);
    return form;
  }

  std::int64_t operator[](variable_id v) const { return v < terms_.size() ? terms_[v] : 0; }

  void set(variable_id v, std::int64_t coefficient) {
    if (v >= terms_.size() && coefficient == 0) return;
    while (terms_.size() <= v) terms_.push_back(0);
    terms_[v] = coefficient;
    drop_last_zeros();
  }

  bool is_constant() const { return terms_.empty(); }

  /// Those with a coefficient other than 0.
  vector<variable_id> variables() const {
    vector<variable_id> used;
    for (variable_id v = 0; v < terms_.size(); ++v) {
      if (terms_[v] != 0) used.push_back(v);
    }
    return used;
  }

  /// Adds factor * other.
  affine& add(const affine& other, std::int64_t factor = 1) {
    offset += factor * other.offset;
    if (factor == 0) return *this;
    while (terms_.size() < other.terms_.size()) terms_.push_back(0);
    for (variable_id v = 0; v < other.terms_.size(); ++v) terms_[v] += factor * other.terms_[v];
    drop_last_zeros();
    return *this;
  }

  friend bool operator==(const affine&, const affine&) = default;

  std::int64_t offset;

 private:
  void drop_last_zeros() {
    while (!terms_.empty() && terms_.back() == 0) terms_.pop_back();
  }

  vector<std::int64_t> terms_;
};

}  // namespace samebits::detail
