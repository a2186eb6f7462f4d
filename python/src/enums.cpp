// The enumerations that operators and backends take.

#include <initializer_list>
#include <utility>

#include "module.hpp"

namespace samebits::python {
namespace {

template <class Enum>
void bind_enum(nb::module_& m, const char* name, const char* meaning,
               std::initializer_list<std::pair<const char*, Enum>> members) {
  nb::enum_<Enum> bound(m, name, meaning);
  for (const auto& [word, member] : members) bound.value(word, member);
}

}  // namespace

void bind_enums(nb::module_& m) {
#define NAMED(kind, member) std::pair(#member, kind::member)
  bind_enum<overflow>(m, "overflow", "What becomes of an integer result that does not fit.",
                      {NAMED(overflow, wrap), NAMED(overflow, saturate)});
  bind_enum<rounding>(
      m, "rounding", "How a value between two integers becomes one of them.",
      {NAMED(rounding, toward_zero), NAMED(rounding, downward), NAMED(rounding, nearest_even),
       NAMED(rounding, nearest_up), NAMED(rounding, nearest_away)});
  bind_enum<border>(
      m, "border", "How `pad` carries an axis on past its ends.",
      {NAMED(border, edge), NAMED(border, reflect), NAMED(border, symmetric), NAMED(border, wrap)});
  bind_enum<combine>(m, "combine", "What an update of `scatter` does to an element.",
                     {NAMED(combine, replace), NAMED(combine, add), NAMED(combine, multiply),
                      NAMED(combine, minimum), NAMED(combine, maximum)});
  bind_enum<sort_order>(m, "sort_order", "The direction of a sort.",
                        {NAMED(sort_order, ascending), NAMED(sort_order, descending)});
  bind_enum<side>(m, "side",
                  "Whether `searchsorted` puts a value before its equals, or after them.",
                  {NAMED(side, left), NAMED(side, right)});
  bind_enum<interpolation>(
      m, "interpolation", "How `resize` and `grid_sample` weigh the elements near a position.",
      {NAMED(interpolation, nearest), NAMED(interpolation, linear), NAMED(interpolation, cubic)});
  bind_enum<coordinates>(m, "coordinates",
                         "Where each result of `resize` lies among its operand's elements.",
                         {NAMED(coordinates, half_pixel), NAMED(coordinates, half_pixel_symmetric),
                          NAMED(coordinates, pytorch_half_pixel), NAMED(coordinates, align_corners),
                          NAMED(coordinates, asymmetric), NAMED(coordinates, tf_half_pixel_for_nn),
                          NAMED(coordinates, tf_crop_and_resize)});
  bind_enum<nearest_mode>(
      m, "nearest_mode", "How `resize` rounds a position to the nearest element.",
      {NAMED(nearest_mode, round_prefer_floor), NAMED(nearest_mode, round_prefer_ceil),
       NAMED(nearest_mode, floor), NAMED(nearest_mode, ceil)});
  bind_enum<antialiasing>(
      m, "antialiasing", "Whether `resize` widens its filter where an axis shrinks.",
      {NAMED(antialiasing, none), NAMED(antialiasing, onnx), NAMED(antialiasing, pillow)});
  bind_enum<aspect_ratio>(m, "aspect_ratio", "How `resize` reads its `size`.",
                          {NAMED(aspect_ratio, stretch), NAMED(aspect_ratio, not_larger),
                           NAMED(aspect_ratio, not_smaller)});
  bind_enum<grid_padding>(
      m, "grid_padding", "What `grid_sample` reads outside an image.",
      {NAMED(grid_padding, zeros), NAMED(grid_padding, border), NAMED(grid_padding, reflection)});
  bind_enum<direction>(
      m, "direction", "The order in which a recurrent layer takes its steps.",
      {NAMED(direction, forward), NAMED(direction, reverse), NAMED(direction, bidirectional)});
  bind_enum<vectors>(m, "vectors", "The widest instructions of `cpu`: AVX2 or NEON, or AVX-512.",
                     {NAMED(vectors, none), NAMED(vectors, narrow), NAMED(vectors, wide)});
  bind_enum<precision>(m, "precision", "What a product of floats multiplies.",
                       {NAMED(precision, full), NAMED(precision, fixed16)});
  bind_enum<multipliers>(m, "multipliers",
                         "The best instructions with which a device multiplies bytes.",
                         {NAMED(multipliers, plain), NAMED(multipliers, dot_products),
                          NAMED(multipliers, mma), NAMED(multipliers, wgmma)});
#undef NAMED
}

}  // namespace samebits::python
