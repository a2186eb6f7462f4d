// The faces that samebits::compiled holds ready, so that a user's file does not compile them: those
// of floats and of pixels, which are the commonest. See support/linkage.hpp.
namespace samebits::detail {

#define SAMEBITS_FACE(...) SAMEBITS_PRECOMPILED struct record_of<ops::__VA_ARGS__>;
#define SAMEBITS_FUNCTION(name) \
  SAMEBITS_FACE(elementary<#name, math::name##_quick, math::name##_slow>)
#define SAMEBITS_ROUNDING(mode)                              \
  SAMEBITS_FACE(round_saturating<std::uint8_t, float, mode>) \
  SAMEBITS_FACE(round_wrapping<std::uint8_t, mode>)          \
  SAMEBITS_FACE(saturated_product<std::uint8_t, std::uint8_t, std::uint8_t, mode>)
#define SAMEBITS_ARITHMETIC(operation)                                                    \
  SAMEBITS_FACE(real_arithmetic<ops::operation, float>)                                   \
  SAMEBITS_FACE(                                                                          \
      integer_arithmetic<ops::operation, std::uint8_t, std::uint8_t, std::uint8_t, wrap>) \
  SAMEBITS_FACE(                                                                          \
      integer_arithmetic<ops::operation, std::uint8_t, std::uint8_t, std::uint8_t, saturate>)

SAMEBITS_ARITHMETIC(plus)
SAMEBITS_ARITHMETIC(minus)
SAMEBITS_ARITHMETIC(times)
SAMEBITS_FACE(divide<float>)
SAMEBITS_FACE(divide_pixel<float>)
SAMEBITS_FACE(negate<float, known<wrap>>)
SAMEBITS_FACE(abs<float, known<wrap>>)
SAMEBITS_FACE(extremum<float, "minimum", std::less<>>)
SAMEBITS_FACE(extremum<float, "maximum", std::greater<>>)
SAMEBITS_FACE(comparison<float, ops::equal>)
SAMEBITS_FACE(comparison<float, ops::less>)
SAMEBITS_FACE(comparison<float, ops::greater>)
SAMEBITS_FACE(where<float>)
SAMEBITS_PRECOMPILED struct record_of<shortcut<float>>;
SAMEBITS_PRECOMPILED struct record_of<is_ordinary_row<float>>;
SAMEBITS_FACE(sqrt<float>)
SAMEBITS_FACE(fma<float>)
SAMEBITS_FACE(bitwise_not<std::uint8_t>)
SAMEBITS_FACE(scaled_product<std::uint8_t, std::uint8_t>)

SAMEBITS_FACE(convert<float, std::uint8_t>)
SAMEBITS_FACE(convert<float, std::uint16_t>)
SAMEBITS_FACE(convert<float, std::int32_t>)
SAMEBITS_FACE(convert<float, std::int64_t>)
SAMEBITS_FACE(widen<half>)
SAMEBITS_FACE(narrow<half, float>)
SAMEBITS_ROUNDING(toward_zero)
SAMEBITS_ROUNDING(downward)
SAMEBITS_ROUNDING(nearest_even)
SAMEBITS_ROUNDING(nearest_up)
SAMEBITS_ROUNDING(nearest_away)

SAMEBITS_UNARY_FUNCTIONS(SAMEBITS_FUNCTION)
SAMEBITS_FUNCTION(atan2)
SAMEBITS_FUNCTION(pow)
SAMEBITS_FACE(elementary<"plain_pow", math::pow_quick, math::pow_slow>)

SAMEBITS_PRECOMPILED struct trees_of<ops::add<float>, float>;
SAMEBITS_PRECOMPILED struct trees_of<ops::minimum<float>, float>;
SAMEBITS_PRECOMPILED struct trees_of<ops::maximum<float>, float>;

SAMEBITS_PRECOMPILED expr<float> layer_normalized(const expr<float>&, const norm_rows&);

SAMEBITS_FACE(multiply_add<float, float, float>)
SAMEBITS_PRECOMPILED struct product_loops_of<float, float>;
SAMEBITS_PRECOMPILED float tree_of_runs<float>(const float*, const float*, std::size_t);

#undef SAMEBITS_FACE
#undef SAMEBITS_FUNCTION
#undef SAMEBITS_ROUNDING
#undef SAMEBITS_ARITHMETIC

}  // namespace samebits::detail
