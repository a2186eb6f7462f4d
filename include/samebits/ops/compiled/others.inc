// The same for reductions, products and routines.
namespace samebits::detail {

#define SAMEBITS_TABLE(...) SAMEBITS_PRECOMPILED struct record_table<__VA_ARGS__>;

SAMEBITS_TABLE(fold, rules::accumulators, folds::sum)
SAMEBITS_TABLE(fold, rules::accumulators, folds::product)
SAMEBITS_TABLE(fold, rules::working_numbers, folds::min)
SAMEBITS_TABLE(fold, rules::working_numbers, folds::max)
SAMEBITS_TABLE(op, rules::working_numbers, search_key, known<seeking::least>)
SAMEBITS_TABLE(op, rules::working_numbers, search_key, known<seeking::greatest>)
SAMEBITS_TABLE(op, rules::such_that<is_not_fixed>, sort_key)
SAMEBITS_TABLE(dot_product, rules::sums, plain_dot_product)
SAMEBITS_TABLE(dot_product, rules::bytes, dot_product_of, std::uint8_t, std::int32_t)
SAMEBITS_TABLE(dot_product, rules::bytes, dot_product_of, std::int8_t, std::int32_t)
SAMEBITS_TABLE(routine_loops, rules::accumulators, scan_loops, std::plus<>)
SAMEBITS_TABLE(routine_loops, rules::accumulators, scan_loops, std::multiplies<>)
SAMEBITS_TABLE(routine_loops, rules::bit_patterns, order_loops)
SAMEBITS_TABLE(routine_loops, rules::bit_patterns, replacing_loops)
SAMEBITS_TABLE(routine_loops, rules::bincount, histogram_loops)
SAMEBITS_TABLE(std::array<routine_node, 4>, rules::working_numbers, combining_routines)

#undef SAMEBITS_TABLE

}  // namespace samebits::detail
