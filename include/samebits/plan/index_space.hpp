#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "samebits/core/layout.hpp"
#include "samebits/plan/affine.hpp"

namespace samebits::detail {

/// An integer from 0 up to `extent`.
struct variable {
  enum class role : std::uint8_t {
    axis,      ///< Iterated over.
    tap,       ///< A place in a window.
    digit,     ///< source / divisor % extent: one coordinate of a row-major index.
    bounded,   ///< Equal to source, which may leave the range: what uses it is guarded.
    gathered,  ///< Only in a draft: a gather's positions, at the index that source is.
  };

  role is;
  std::int64_t extent;
  affine source{};
  std::int64_t divisor = 1;

  bool derived() const { return is == role::digit || is == role::bounded; }
  friend bool operator==(const variable&, const variable&) = default;
};

/// The variables of a fused computation.
struct index_space {
  /// Splitting `axis` into one with `inner` elements and one above would avoid digits.
  struct split {
    variable_id axis;
    std::int64_t inner;
  };

  vector<variable> variables;
  std::optional<split> wanted_split;

  const variable& operator[](variable_id v) const { return variables[v]; }

  variable_id add(const variable& v) {
    const auto same = std::find(variables.begin(), variables.end(), v);
    if (v.derived() && same != variables.end()) {
      return static_cast<variable_id>(same - variables.begin());
    }
    variables.push_back(v);
    return variables.size() - 1;
  }

  /// Whether `form` changes with `on`, other than by way of `except`.
  bool depends(const affine& form, variable_id on, variable_id except = no_variable) const {
    if (form[on] != 0 || form.is_constant()) return form[on] != 0;
    vector<char> seen(variables.size());
    for (vector<variable_id> open = form.variables(); !open.empty();) {
      const variable_id v = open.back();
      open.pop_back();
      if (v == on) return true;
      if (v == except || std::exchange(seen[v], 1) != 0) continue;
      for (const variable_id below : variables[v].source.variables()) open.push_back(below);
    }
    return false;
  }

  /// The row-major index over `axes`.
  affine index_over(const vector<variable_id>& axes) const {
    affine index;
    std::int64_t stride = 1;
    for (std::size_t i = axes.size(); i-- > 0; stride *= variables[axes[i]].extent) {
      index.set(axes[i], stride);
    }
    return index;
  }

  std::int64_t count_over(const vector<variable_id>& axes) const {
    std::int64_t count = 1;
    for (const variable_id v : axes) count *= variables[v].extent;
    return count;
  }

  bool is_gathered(const affine& form) const {
    const vector<variable_id> used = form.variables();
    return std::any_of(used.begin(), used.end(),
                       [&](variable_id v) { return variables[v].is == variable::role::gathered; });
  }

  /// Whether `through` can follow `index`. It cannot make digits of gathered positions.
  bool can_go_through(const layout& seen, const affine& index) {
    const layout flat = seen.merged();
    if (flat.rank() <= 1 || !is_gathered(index)) return true;
    const layout places = layout::dense(flat.shape);
    if (!affine_coordinates(places, index).empty()) return true;
    find_split(places, index);
    return false;
  }

  /// The position in `seen` of the element with row-major `index`.
  affine through(const layout& seen, const affine& index) {
    const layout flat = seen.merged();
    affine position(flat.offset);
    if (flat.rank() == 1) return position.add(index, flat.strides[0]);
    const layout places = layout::dense(flat.shape);
    vector<affine> coordinates = affine_coordinates(places, index);
    if (coordinates.empty()) {
      find_split(places, index);
      for (std::size_t axis = 0; axis < flat.rank(); ++axis) {
        const variable digit{variable::role::digit, flat.shape[axis], index, places.strides[axis]};
        coordinates.push_back(flat.strides[axis] == 0 ? affine() : affine::of(add(digit)));
      }
    }
    for (std::size_t axis = 0; axis < flat.rank(); ++axis) {
      position.add(coordinates[axis], flat.strides[axis]);
    }
    return position;
  }

  /// The least and the greatest value of `form`, if each of its variables takes all of its own.
  std::pair<std::int64_t, std::int64_t> range_of(const affine& form) const {
    std::int64_t low = form.offset;
    std::int64_t high = form.offset;
    for (const variable_id v : form.variables())
      (form[v] < 0 ? low : high) += form[v] * (variables[v].extent - 1);
    return {low, high};
  }

 private:
  /// The coordinates of `index` as affine forms, or none if a variable carries from one axis into
  /// the next. A variable's coefficient is how far one step of it moves the coordinate. That holds
  /// for all its steps if the coordinate stays within its axis, which the loop checks.
  vector<affine> affine_coordinates(const layout& places, const affine& index) const {
    vector<affine> coordinates;
    for (std::size_t axis = 0; axis < places.rank(); ++axis) {
      const auto digit = [&](std::int64_t i) {
        return i / places.strides[axis] % places.shape[axis];
      };
      affine coordinate(digit(index.offset));
      std::int64_t low = coordinate.offset;
      std::int64_t high = coordinate.offset;
      for (const variable_id v : index.variables()) {
        if (variables[v].extent == 1) continue;
        coordinate.set(v, digit(index.offset + index[v]) - coordinate.offset);
        if (std::abs(coordinate[v]) > (places.shape[axis] - 1) / (variables[v].extent - 1))
          return {};
        (coordinate[v] < 0 ? low : high) += coordinate[v] * (variables[v].extent - 1);
      }
      if (low < 0 || high >= places.shape[axis]) return {};
      coordinates.push_back(coordinate);
    }
    return coordinates;
  }

  void find_split(const layout& places, const affine& index) {
    for (const variable_id v : index.variables()) {
      const std::int64_t step = std::abs(index[v]);
      for (const std::int64_t stride : places.strides) {
        const std::int64_t inner = stride / step;
        if (!wanted_split && variables[v].is == variable::role::axis && stride % step == 0 &&
            inner > 1 && inner < variables[v].extent && variables[v].extent % inner == 0) {
          wanted_split = split{v, inner};
        }
      }
    }
  }
};

}  // namespace samebits::detail
