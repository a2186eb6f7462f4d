#pragma once

#include <cstddef>
#include <string>

#include "samebits/codegen/library/user_functions.hpp"
#include "samebits/codegen/profile.hpp"
#include "samebits/codegen/writers/source.hpp"

namespace samebits::detail {

/// Writes element-wise operators. Those that follow each other over the same rows and lanes share
/// one loop, so they wait here until something else comes.
class map_writer {
 public:
  map_writer(const fused& body, const device_profile& device, kernel_source& source,
             vector<block_value>& values, user_functions& users)
      : body_(body),
        device_(device),
        source_(source),
        values_(values),
        users_(users),
        uses_(body.steps.size()) {
    for (const step& s : body.steps) {
      for (const step_id operand : s.operands) ++uses_[operand];
    }
    for (const store& s : body.stores) ++uses_[s.value];
  }

  void add(step_id id, std::string& code) {
    block_shape over;
    for (const step_id operand : body_.steps[id].operands)
      over = covering(over, values_[operand].shape);
    values_[id].shape = over;
    for (const std::string_view file : function_of(id).kernel_files) source_.link(file);
    const bool is_quick = function_of(id).opencl_quick != nullptr;
    const bool is_shared = shares_last_operand(id);
    if (is_quick || is_shared || (!waiting_.empty() && values_[waiting_[0]].shape != over))
      flush(code);
    if (is_quick) return write_quick(id, code);
    if (is_shared) return write_shared(id, code);
    waiting_.push_back(id);
  }

  /// Writes one loop for all that wait. Only what is used after it needs an array.
  void flush(std::string& code) {
    if (waiting_.empty()) return;
    const block_shape over = values_[waiting_[0]].shape;
    vector<std::size_t> later_uses = uses_;
    for (const step_id id : waiting_) {
      for (const step_id operand : body_.steps[id].operands) --later_uses[operand];
    }
    std::string statements;
    for (const step_id id : waiting_) {
      const dtype type = body_.steps[id].type();
      const std::string result = call(id, device_.face_of(function_of(id)));
      const bool is_computed = !function_of(id).keeps_bits;
      if (later_uses[id] > 0 && over.count() > 1) {
        values_[id] = source_.declare(code, type, over, is_computed);
        statements += assignment(values_[id].at(), result);
      } else {
        values_[id] = {source_.name("v"), {}, type, is_computed};
        statements += format("const {} {} = {};\n", facts(type).opencl, values_[id].name, result);
      }
    }
    code += repeat(over, statements);
    waiting_.clear();
  }

 private:
  const op& function_of(step_id id) const { return *body_.steps[id].as<map_step>()->function; }

  std::string call(step_id id, op::opencl_face face) const {
    const step& s = body_.steps[id];
    const op& function = function_of(id);
    vector<std::string> operands;
    for (const step_id operand : s.operands) {
      const block_value& x = values_[operand];
      operands.push_back(function.ignores_nan_bits ? x.at() : x.exact(x.at()));
    }
    if (device_.is_llvmpipe && values_[s.operands[0]].type == dtype::s32 &&
        face(operands.data()) == "(long)" + operands[0])
      return format("sb_widen({})", operands[0]);
    if (function.opencl_functions.empty()) return face(operands.data());
    const bool is_test = face == function.opencl_can_share;
    return users_.call(*s.source, face, is_test ? "bool" : facts(function.result).opencl, operands);
  }

  /// On a device that flushes and has no `fma`, a quick path would be worked out in integers too,
  /// and take ten times as long as the full one to compile.
  bool can_be_quick(const op& function) const {
    return device_.has_usual_face(function) &&
           (device_.library.native_fma || !device_.library.flushes ||
            !can_be_flushed(function.result));
  }

  /// The quick face for the whole block, then the full one for what that left unsettled.
  void write_quick(step_id id, std::string& code) {
    const op& function = function_of(id);
    const block_value y = source_.declare(code, function.result, values_[id].shape, true);
    if (!can_be_quick(function)) {
      code += repeat(y.shape, assignment(y.at(), call(id, device_.face_of(function))), loop::rare);
      values_[id] = y;
      return;
    }
    const std::string is_open = function.result == dtype::f64
                                    ? format("as_long({}) == -1", y.at())
                                    : format("as_uint({}) == {}", y.at(), hex(unsettled, 4));
    const std::string any = source_.name("unsettled");
    // Operands hold their registers until the results are settled, so a GPU goes row by row.
    const block_shape part{source_.is_for_gpu && y.shape.lanes >= 4 ? 1 : y.shape.rows,
                           y.shape.lanes};
    std::string text = format("uint {} = 0;\n", any);
    text += repeat(part, assignment(y.at(), call(id, function.opencl_quick)) +
                             format("{} |= {};\n", any, is_open));
    const std::string settle = when({is_open}, assignment(y.at(), call(id, function.opencl)));
    text += when({any}, repeat(part, settle, loop::rare));
    code += repeat({y.shape.rows / part.rows, 1}, text);
    values_[id] = y;
  }

  /// Whether enough elements have the same last operand, such as a divisor, to prepare it once.
  bool shares_last_operand(step_id id) const {
    return device_.gpu() && device_.library.native_fma && device_.has_usual_face(function_of(id)) &&
           function_of(id).opencl_shared != nullptr &&
           values_[id].shape.count() >= 4 * values_[body_.steps[id].operands.back()].shape.count();
  }

  /// The shared face if it applies to the whole block, and otherwise the full one.
  void write_shared(step_id id, std::string& code) {
    const op& function = function_of(id);
    const block_value y = source_.declare(code, function.result, values_[id].shape, true);
    const std::string applies = source_.name("applies");
    code += format("bool {} = true;\n", applies);
    code += repeat(y.shape, format("{} &= {};\n", applies, call(id, function.opencl_can_share)));
    code += either(applies, y.set_to(call(id, function.opencl_shared)),
                   y.set_to(call(id, function.opencl)));
    values_[id] = y;
  }

  const fused& body_;
  const device_profile& device_;
  kernel_source& source_;
  vector<block_value>& values_;
  user_functions& users_;
  vector<std::size_t> uses_;
  vector<step_id> waiting_;
};

}  // namespace samebits::detail
