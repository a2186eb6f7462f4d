#include <cstdint>

#include "program.hpp"

namespace samebits::check {
namespace {

outputs lookups_and_borders(inputs& in) {
  const auto table = in.any<std::uint8_t>({256});
  const auto image = take(table, in.any<std::uint8_t>({9, 21}), 0);
  return outputs_of(take(pad(image, 1, 2, 3, border::reflect), in.any<std::int8_t>({12}) % 9, 0));
}

outputs counts_and_their_sums(inputs& in) {
  return outputs_of(cumsum(bincount(in.any<std::uint8_t>(), 256), 0));
}

outputs running_sums(inputs& in) { return outputs_of(cumsum(in.moderate<float>({2, 150}), 1)); }

outputs sorted_edge_cases(inputs& in) {
  const auto [values, indices] = top_k(in.any<float>({3, 40}), 30, 1);
  return outputs_of(values, indices);
}

outputs scattered_sums(inputs& in) {
  const auto x = in.moderate<float>({7});
  const auto indices = in.any<std::int8_t>({60}) % 7;
  return outputs_of(scatter(x, indices, in.moderate<float>({60}), 0, combine::add));
}

outputs resized_image(inputs& in) {
  return outputs_of(
      resize(in.moderate<float>({14, 9}),
             {.size = {5, 13}, .mode = interpolation::cubic, .antialias = antialiasing::onnx}));
}

outputs transforms(inputs& in) { return outputs_of(rfft(in.moderate<float>({2, 96}), 1)); }

outputs random_numbers(inputs& /*in*/) {
  return outputs_of(random_normal({202}, 0x0123456789abcdef, 5));
}

}  // namespace

programs indexing_programs() {
  return {
      {"uint8 take and borders", lookups_and_borders, 0xa938d02238f0243c},
      {"uint8 bincount and cumsum", counts_and_their_sums, 0x7f1b137a392aedb0},
      {"float cumsum", running_sums, 0x9c9b10a552bbcb71},
      {"float top_k of edge cases", sorted_edge_cases, 0x6df74bfc269e06d4},
      {"float scatter that adds", scattered_sums, 0x05e193025a397678},
      {"float cubic resize", resized_image, 0x83c6c8742cbc91d4},
      {"float rfft", transforms, 0x15791ad9837c311d},
      {"float random_normal", random_numbers, 0x3efbbe1ddf8e9b5c},
  };
}

}  // namespace samebits::check
