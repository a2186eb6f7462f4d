// The same for casts, scalars and arithmetic, whose arguments may have several dtypes.
namespace samebits::detail {

SAMEBITS_PRECOMPILED node_ptr any_argument::constant_of<>(std::string_view, any_dtype) const;
SAMEBITS_PRECOMPILED node_ptr any_cast<>(const any_expr&, any_dtype, std::optional<overflow>,
                                         std::optional<rounding>);
SAMEBITS_PRECOMPILED struct record_table<op, rules::narrow_floats, ops::widen>;
SAMEBITS_PRECOMPILED struct record_table<op, rules::narrow_floats, ops::narrow, float>;

#define SAMEBITS_ARITHMETIC(operation)                                                             \
  SAMEBITS_PRECOMPILED struct record_table<op, rules::working_numbers, ops::arithmetic, operation, \
                                           known<wrap>>;                                           \
  SAMEBITS_PRECOMPILED struct record_table<op, rules::working_numbers, ops::arithmetic, operation, \
                                           known<saturate>>;                                       \
  SAMEBITS_PRECOMPILED node_ptr of_integers<operation>(any_dtype, const any_expr&,                 \
                                                       const any_expr&, overflow);

SAMEBITS_ARITHMETIC(ops::plus)
SAMEBITS_ARITHMETIC(ops::minus)
SAMEBITS_ARITHMETIC(ops::times)
#undef SAMEBITS_ARITHMETIC

SAMEBITS_PRECOMPILED struct record_table<op, rules::such_that<is_fixed>, ops::fixed_multiply,
                                         known<wrap>>;
SAMEBITS_PRECOMPILED struct record_table<op, rules::such_that<is_fixed>, ops::fixed_multiply,
                                         known<saturate>>;
SAMEBITS_PRECOMPILED any_expr scaled_integer_product<>(any_dtype, any_expr, any_expr, float,
                                                       overflow, rounding);

}  // namespace samebits::detail
