#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "samebits/codegen/fixed16/layout.hpp"
#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/fixed16.hpp"
#include "samebits/generated/fixed16_rounding.hpp"

namespace samebits::detail {

/// Writes the kernel that packs an operand in fixed16. A work group, or on a CPU a work item, takes
/// a *piece*: one run of a few lines. Pieces are taken in the order in which they lie.
class fixed16_rounding_writer {
 public:
  explicit fixed16_rounding_writer(device_stage& of)
      : of_(of),
        floats_(of.operand(0)),
        extents_(of.value.operands[0]->shape),
        strides_(of.strides()[0]),
        layout_{extents_[1], extents_[2]},
        lies_along_terms_(strides_[1] == 0 || std::abs(strides_[2]) <= std::abs(strides_[1])),
        lines_(lines_in_piece()) {}

  void write() {
    of_.texts = {kernels::fixed16, kernels::fixed16_rounding};
    std::int64_t reach = std::abs(floats_.offset);
    for (std::size_t axis = 0; axis < strides_.size(); ++axis)
      reach += (extents_[axis] + run_length) * std::abs(strides_[axis]);
    routine_kernel k(of_, std::max(reach, of_.value.count()));
    k.define_type("ELEMENT", floats_.as_bits().type).define("WIDEN(x)", widened("(x)"));
    k.define("LINES", lines_).define("HAS_FMA", int{of_.device.library.native_fma});
    k.numbers(strides_[1], strides_[2], layout_.lines, layout_.terms, layout_.padded_lines());

    const std::int64_t down = divide_up(layout_.padded_lines(), lines_);
    const std::int64_t pieces = extents_[0] * down * layout_.runs();
    const std::string place = place_piece(k, down);
    if (of_.group() == 0) {
      return k.run_for_each(place + call(k, "sb_round_alone"), pieces, lines_ * run_length);
    }
    const std::int64_t chunks = std::min(layout_.slabs() * 4, run_length / chunk_bytes);
    k.define("GROUP", of_.group())
        .define("CHUNKS", power_of_two_from(divide_up(chunks * lines_, of_.group())));
    if (has_whole_chunks()) k.define("HAS_WHOLE_CHUNKS", 1);
    k.shares(dtype::u32, of_.group() + 4 * lines_);
    k.run_in_groups(
        "const sb_index item = get_group_id(0);\n" + place + call(k, "sb_round_together"), pieces,
        of_.group());
  }

 private:
  /// Neighbouring lines are read together, 64 bytes of them. Short ones would leave most of a group
  /// idle, and go in larger numbers still.
  std::int64_t lines_in_piece() const {
    constexpr std::int64_t fewest_items_for_a_line = 4;
    if (of_.group() == 0) return !of_.device.is_cpu ? 1 : lies_along_terms_ ? 8 : 16;
    const std::int64_t wanted = layout_.lines <= 8     ? 8
                                : layout_.slabs() <= 2 ? 32
                                : lies_along_terms_    ? 8
                                                       : 16;
    return std::min(wanted, of_.group() / fewest_items_for_a_line);
  }

  bool has_whole_chunks() const {
    const auto is_aligned = [&](std::int64_t stride) {
      return stride * size_of(floats_.type) % chunk_bytes == 0;
    };
    return floats_.is_aligned && strides_[2] == 1 && is_aligned(strides_[0]) &&
           is_aligned(strides_[1]);
  }

  std::string widened(const std::string& bits) const {
    const op* const widen = of_.value.function();
    const std::string element = "(ushort)" + bits;
    return widen != nullptr ? of_.device.face_of(*widen)(&element) : format("as_float({})", bits);
  }

  /// Declares the `matrix`, the `line_group` and the `run` of piece number `item`.
  std::string place_piece(routine_kernel& k, std::int64_t down) const {
    const std::string by_groups = k.source.divisor("line_groups", down);
    const std::string by_runs = k.source.divisor("runs", layout_.runs());
    const std::string_view code =
        "const sb_index {0} = sb_remainder(item, {1});\n"
        "const sb_index {2} = sb_remainder(sb_quotient(item, {1}), {3});\n"
        "const sb_index matrix = sb_quotient(sb_quotient(item, {1}), {3});\n";
    return lies_along_terms_ ? format(code, "run", by_runs, "line_group", by_groups)
                             : format(code, "line_group", by_groups, "run", by_runs);
  }

  std::string call(routine_kernel& k, std::string_view function) const {
    const std::string from = k.pointer(floats_.as_bits(), false);
    const std::string to = k.pointer(of_.result(), true);
    const std::string from_pitch = k.source.number("stride", strides_[0]);
    const std::string to_pitch = k.source.number("bytes", layout_.bytes());
    return format("{}({} + matrix * {}, {} + matrix * {}, line_group * LINES, run, {});\n",
                  function, from, from_pitch, to, to_pitch, k.arguments());
  }

  device_stage& of_;
  routine_buffer floats_;
  shape extents_;
  dims strides_;
  fixed16_device_layout layout_;
  bool lies_along_terms_;
  std::int64_t lines_;  // in a piece
};

SAMEBITS_INLINE void write_fixed16_rounding(device_stage& of) {
  fixed16_rounding_writer(of).write();
}

}  // namespace samebits::detail
