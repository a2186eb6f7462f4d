#pragma once

// By default samebits is header-only: each header includes the file whose name ends in _impl.hpp,
// and the definitions there are inline.
//
// With SAMEBITS_COMPILED, a file sees only their declarations, and those of the templates that the
// files in ops/compiled/ list. The CMake target samebits::compiled defines them in src/. Without
// CMake, the one file that defines SAMEBITS_IMPLEMENTATION does, for the headers that it includes.
// samebits::compiled also sets SAMEBITS_COMPILED_DTYPES, for which see ops/by_dtype.hpp.
#if defined(SAMEBITS_IMPLEMENTATION) && !defined(SAMEBITS_COMPILED)
#error "samebits: SAMEBITS_IMPLEMENTATION needs SAMEBITS_COMPILED, in every file of the program"
#endif

#if defined(SAMEBITS_COMPILED)
#define SAMEBITS_INLINE
#else
#define SAMEBITS_INLINE inline
#endif

#if defined(SAMEBITS_IMPLEMENTATION)
#define SAMEBITS_PRECOMPILED template
#else
#define SAMEBITS_PRECOMPILED extern template
#endif

#if !defined(SAMEBITS_COMPILED) || defined(SAMEBITS_IMPLEMENTATION)
#define SAMEBITS_HOLDS_DEFINITIONS
#endif
