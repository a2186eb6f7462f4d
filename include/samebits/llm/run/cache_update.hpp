#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/cpu/tiles/loops.hpp"
#include "samebits/generated/cache_update.hpp"
#include "samebits/generated/rotation.hpp"

// How `sb::cpu` and devices run a `cache_update_job`.

namespace samebits::detail::decoder {

inline void update_token(const node& x, const routine_call& call, std::int64_t token) {
  const std::int64_t heads = x.shape[1];
  const std::int64_t page = x.shape[2];
  const std::int64_t width = x.shape[3];
  const std::int64_t place = call.operand<std::int32_t>(1)[token];
  tile_loops loops{call.unit, 0};
  for (std::int64_t h = 0; h < heads; ++h) {
    const std::size_t from = h < heads / 2 ? 2 : 3;
    const void* row = call.operand<float>(from) + token * call.strides[from][0] +
                      h % (heads / 2) * call.strides[from][1];
    const std::int64_t at = ((place / page * heads + h) * page + place % page) * width;
    loops.apply(*x.function(), call.result + at * size_of(x.type), &row,
                std::array<std::int64_t, 1>{4}, width);
  }
}

inline host_routine cache_update_on_cpu(const node& x) {
  return [&x](const routine_call& call) {
    if (call.result != call.operands[0])
      std::memcpy(call.result, call.operands[0], static_cast<std::size_t>(x.bytes()));
    const auto each = static_cast<double>(x.shape[1] * x.shape[3]);
    call.share(x.operands[1]->count(), each, [&](std::int64_t first, std::int64_t stop) {
      for (std::int64_t token = first; token < stop; ++token) update_token(x, call, token);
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
  of.texts = {kernels::rotation, kernels::cache_update};
  const pairing rotates = of.job<cache_update_job>().rotates;
  const std::int64_t tokens = of.value.operands[1]->count();
  const vector<dims> strides = of.strides();
  const std::string element = "(x)";
  const block_value rounded{"", {}, of.value.type, true};
  routine_kernel(of, std::max(extents.count(), tokens * std::max(strides[2][0], strides[3][0])))
      .define_type("ELEMENT", of.value.type)
      .define("ROUNDED(x)", rounded.exact(of.device.face_of(*of.value.function())(&element)))
      .define("PAGE", extents[2])
      .define("PAIRING", static_cast<int>(rotates))
      .writes(of.result())
      .reads(of.operand(1))
      .reads(of.operand(2))
      .numbers(strides[2][0], strides[2][1])
      .reads(of.operand(3))
      .numbers(strides[3][0], strides[3][1])
      .reads(of.operand(rotates == pairing::none ? 2 : 4))
      .numbers(extents[1] / 2, extents[3])
      .divisors(extents[3], extents[1])
      .call_for_each("sb_update_cache", tokens * extents[1] * extents[3]);
}

}  // namespace samebits::detail::decoder
