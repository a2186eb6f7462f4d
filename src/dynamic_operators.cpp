// With run-time dtypes: all other operators.
#include "samebits/dynamic/rows_impl.hpp"

namespace samebits::detail {

#define SAMEBITS_INSTANTIATE_ROW(name, ...) \
  template any_expr call_row<rows::name>(const rows::name::arguments&, const rows::name::options&);
#define SAMEBITS_INSTANTIATE_NORM(name)                                                \
  SAMEBITS_INSTANTIATE_ROW(name, norm)                                                 \
  template any_expr call_norm<rows::name>(const any_expr&, const rows::name::options&, \
                                          const scale_and_shift_arguments&);

SAMEBITS_PLAIN_OPERATORS(SAMEBITS_INSTANTIATE_ROW)
SAMEBITS_REDUCTIONS(SAMEBITS_INSTANTIATE_ROW)
SAMEBITS_OPERATORS_WITH_OPTIONS(SAMEBITS_INSTANTIATE_ROW)
SAMEBITS_COMPARISONS(SAMEBITS_INSTANTIATE_ROW)
SAMEBITS_NORMS(SAMEBITS_INSTANTIATE_NORM)

template struct any_others<>;

}  // namespace samebits::detail
