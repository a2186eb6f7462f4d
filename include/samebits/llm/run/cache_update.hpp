#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/cpu/tiles/loops.hpp"

// How `sb::cpu` and devices run a `cache_update_job`.

namespace samebits::detail::decoder {

inline host_routine cache_update_on_cpu(const node& x) {
  return [&x](const routine_call& call) {
    if (call.result != call.operands[0])
      std::memcpy(call.result, call.operands[0], static_cast<std::size_t>(x.bytes()));
    const std::int64_t heads = x.shape[1];
    const std::int64_t page = x.shape[2];
    const std::int64_t width = x.shape[3];
    call.share(x.operands[1]->count(), static_cast<double>(heads * width),
               [&](std::int64_t first, std::int64_t stop) {
                 tile_loops loops{call.unit, 0};
                 for (std::int64_t t = first; t < stop; ++t) {
                   const std::int64_t place = call.operand<std::int32_t>(1)[t * call.strides[1][0]];
                   for (std::int64_t h = 0; h < heads; ++h) {
                     const void* row =
                         call.operand<float>(2) + t * call.strides[2][0] + h * call.strides[2][1];
                     const std::int64_t at =
                         ((place / page * heads + h) * page + place % page) * width;
                     loops.apply(*x.function(), call.result + at * size_of(x.type), &row,
                                 std::array<std::int64_t, 1>{4}, width);
                   }
                 }
               });
  };
}

inline void write_cache_update(device_stage& of) {
  const shape& extents = of.value.shape;
  if (!of.is_in_place()) {
    routine_kernel k(of, extents.count());
    const std::string from = k.pointer(of.operand(0).as_bits(), false);
    k.run_for_each(
        format("({})[item] = ({})[item];\n", k.pointer(of.result().as_bits(), true), from),
        extents.count());
  }
  const std::int64_t count = of.value.operands[2]->count();
  const vector<dims> strides = of.strides();
  routine_kernel k(of, std::max(extents.count(), of.value.operands[1]->count() * strides[2][0] +
                                                     of.operand(2).offset));
  const auto number = [&](std::int64_t n) { return k.source.number("number", n); };
  const std::string width = k.source.divisor("width", extents[3]);
  const std::string heads = k.source.divisor("heads", extents[1]);
  const std::string page = k.source.divisor("page", extents[2]);
  std::string code = format(
      "const sb_index column = sb_remainder(item, {0});\n"
      "const sb_index head = sb_remainder(sb_quotient(item, {0}), {1});\n"
      "const sb_index row = sb_quotient(sb_quotient(item, {0}), {1});\n",
      width, heads);
  code += format("const sb_index place = ({})[row];\n", k.pointer(of.operand(1), false));
  const std::string rows = k.pointer(of.operand(2), false);
  const std::string by_row = number(strides[2][0]);
  code += format("const float x = ({})[row * {} + head * {} + column];\n", rows, by_row,
                 number(strides[2][1]));
  const std::string element = "x";
  const std::string rounded = block_value{"", {}, of.value.type, true}.exact(
      of.device.face_of(*of.value.function())(&element));
  code += format("const sb_index line = (sb_quotient(place, {0}) * {1} + head)", page,
                 number(extents[1]));
  code += format(" * {1} + sb_remainder(place, {0});\n", page, number(extents[2]));
  const std::string cache = k.pointer(of.result(), true);
  k.run_for_each(
      code + format("({})[line * {} + column] = {};\n", cache, number(extents[3]), rounded), count);
}

}  // namespace samebits::detail::decoder
