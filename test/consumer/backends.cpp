// Without CMake, this one file compiles the backends for all the others. Every file of the program
// then needs -DSAMEBITS_COMPILED.
#define SAMEBITS_IMPLEMENTATION
#include <samebits/samebits.hpp>
