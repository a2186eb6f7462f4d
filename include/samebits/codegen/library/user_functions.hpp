#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "samebits/codegen/library/declared_names.hpp"
#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// The operators of one kernel that bring OpenCL C definitions of their own.
///
/// Their names must meet neither the kernel's nor each other's. So the kernel comes first, and
/// calls each face through a function that stands right after the operator's definitions. Where a
/// name has been declared before, a macro renames it, and every macro ends with its operator.
/// Texts with include guards were written to meet each other, and so count as one.
class user_functions {
 public:
  /// A call that computes `face` of x's operator, whose value has the OpenCL C type `result`.
  std::string call(const node& x, op::opencl_face face, std::string_view result,
                   const vector<std::string>& operands) {
    const auto is_known = [&](const wrapper& w) { return w.of == x.function() && w.face == face; };
    const auto number =
        std::find_if(wrappers_.begin(), wrappers_.end(), is_known) - wrappers_.begin();
    if (number == std::ssize(wrappers_)) {
      vector<std::string> names;
      vector<std::string> parameters;
      for (const node_ptr& operand : x.operands) {
        names.push_back(format("sb_operand{}", names.size()));
        parameters.push_back(format("{} {}", facts(operand->type).opencl, names.back()));
      }
      wrappers_.push_back(
          {x.function(), face,
           format("sb_inline {} sb_operator{}({})", result, number, join(parameters, ", ")),
           face(names.data())});
    }
    return format("sb_operator{}({})", number, join(operands, ", "));
  }

  /// What goes before the kernel.
  std::string prototypes() const {
    std::string text;
    for (const wrapper& w : wrappers_) text += w.head + ";\n\n";
    return text;
  }

  /// What goes after it.
  std::string definitions(std::string_view kernel_name) const {
    std::string text;
    std::set<std::string, std::less<>> taken{std::string(kernel_name)};
    for (std::size_t number = 0; const std::string& unit : units()) {
      const declared_names names(unit);
      std::string after;
      const auto set_aside = [&](std::string_view name) {
        text += format("#pragma push_macro(\"{}\")\n", name);
        after += format("#undef {0}\n#pragma pop_macro(\"{0}\")\n", name);
      };
      text += '\n';
      for (const std::string_view name : names.macros) set_aside(name);
      for (const std::string_view name : names.others) {
        if (taken.emplace(name).second) continue;
        set_aside(name);
        text += format("#undef {0}\n#define {0} sb_user{1}_{0}\n", name, number);
      }
      text += unit + after;
      ++number;
    }
    return text;
  }

 private:
  struct wrapper {
    const op* of;
    op::opencl_face face;
    std::string head;
    std::string value;
  };

  /// The pieces of source that are kept apart: each text once, with the faces that use it.
  vector<std::string> units() const {
    vector<std::string> all;
    std::string guarded;
    std::set<std::string_view> seen;
    for (const wrapper& first : wrappers_) {
      const std::string_view own = first.of->opencl_functions;
      if (!seen.insert(own).second) continue;
      std::string& unit = declared_names(own).has_include_guard ? guarded : all.emplace_back();
      unit += format("{}\n\n", own);
      for (const wrapper& w : wrappers_) {
        if (w.of->opencl_functions == own)
          unit += format("{} {\n  return {};\n}\n", w.head, w.value);
      }
    }
    if (!guarded.empty()) all.push_back(guarded);
    return all;
  }

  vector<wrapper> wrappers_;
};

}  // namespace samebits::detail
