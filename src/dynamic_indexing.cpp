// With run-time dtypes: indexing, scans, sorts, sampling, signals and recurrent layers.
#include "samebits/dynamic/indexing_impl.hpp"
#include "samebits/dynamic/sampling_impl.hpp"

template struct samebits::detail::any_indexing<>;
template struct samebits::detail::any_sampling<>;
