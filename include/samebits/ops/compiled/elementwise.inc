// The element-wise faces that samebits::compiled holds for every dtype. See support/linkage.hpp. An
// operator that is not listed here is compiled by each file that calls it with run-time dtypes.
namespace samebits::detail {

#define SAMEBITS_FACES(rule, ...) \
  SAMEBITS_PRECOMPILED struct record_table<op, rules::working<rule>, __VA_ARGS__>;

SAMEBITS_FACES(rules::bitwise, ops::bitwise_not)
SAMEBITS_FACES(rules::bitwise, ops::bitwise_and)
SAMEBITS_FACES(rules::bitwise, ops::bitwise_or)
SAMEBITS_FACES(rules::bitwise, ops::bitwise_xor)
SAMEBITS_FACES(rules::logical, ops::bitwise_not)
SAMEBITS_FACES(rules::logical, ops::logical_and)
SAMEBITS_FACES(rules::logical, ops::logical_or)
SAMEBITS_FACES(rules::shift, ops::shift_left)
SAMEBITS_FACES(rules::shift, ops::shift_right)
SAMEBITS_FACES(rules::anything, ops::comparison, ops::equal)
SAMEBITS_FACES(rules::anything, ops::comparison, ops::not_equal)
SAMEBITS_FACES(rules::anything, ops::comparison, ops::less)
SAMEBITS_FACES(rules::anything, ops::comparison, ops::less_equal)
SAMEBITS_FACES(rules::anything, ops::comparison, ops::greater)
SAMEBITS_FACES(rules::anything, ops::comparison, ops::greater_equal)
SAMEBITS_FACES(rules::anything, ops::where)
SAMEBITS_FACES(rules::classify, ops::isnan)
SAMEBITS_FACES(rules::classify, ops::isinf)
SAMEBITS_FACES(rules::extremum, ops::minimum)
SAMEBITS_FACES(rules::extremum, ops::maximum)
SAMEBITS_FACES(rules::real, ops::floor)
SAMEBITS_FACES(rules::real, ops::ceil)
SAMEBITS_FACES(rules::real, ops::trunc)
SAMEBITS_FACES(rules::real, ops::round)
SAMEBITS_FACES(rules::real, ops::sqrt)
SAMEBITS_FACES(rules::fma, ops::fma)
SAMEBITS_FACES(rules::negate, ops::negate, known<wrap>)
SAMEBITS_FACES(rules::negate, ops::negate, known<saturate>)
SAMEBITS_FACES(rules::negate, ops::abs, known<wrap>)
SAMEBITS_FACES(rules::negate, ops::abs, known<saturate>)
SAMEBITS_FACES(rules::absdiff, ops::absdiff)
SAMEBITS_FACES(rules::sign, ops::sign)
SAMEBITS_FACES(rules::divide, ops::quotient, known<toward_zero>)
SAMEBITS_FACES(rules::divide, ops::quotient, known<downward>)
SAMEBITS_FACES(rules::divide, ops::quotient, known<nearest_even>)
SAMEBITS_FACES(rules::divide, ops::quotient, known<nearest_up>)
SAMEBITS_FACES(rules::divide, ops::quotient, known<nearest_away>)
SAMEBITS_FACES(rules::fmod, ops::remainder, known<toward_zero>)
SAMEBITS_FACES(rules::remainder, ops::remainder, known<downward>)
SAMEBITS_FACES(rules::quantize_result, ops::quantize)
SAMEBITS_FACES(rules::dequantize, ops::dequantize)
SAMEBITS_FACES(rules::norm, is_ordinary_row)

#define SAMEBITS_FUNCTION(name)                                                                \
  SAMEBITS_PRECOMPILED struct record_table<op, rules::one_of<double>, ops::function_of_double, \
                                           ops::name##_of_double>;
SAMEBITS_FUNCTIONS_OF_DOUBLE(SAMEBITS_FUNCTION)

#undef SAMEBITS_FUNCTION
#undef SAMEBITS_FACES

}  // namespace samebits::detail
