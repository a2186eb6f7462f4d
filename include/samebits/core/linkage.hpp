#pragma once

// The backends' entry points are declared in their headers, and defined in files whose names end in
// _impl.hpp. By default each header includes that file, and the definitions are inline. The CMake
// target samebits::compiled defines SAMEBITS_COMPILED, and compiles them once, from src/.

#if defined(SAMEBITS_COMPILED)
#define SAMEBITS_INLINE
#else
#define SAMEBITS_INLINE inline
#endif
