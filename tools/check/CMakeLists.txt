# One translation unit at -O0 is the quickest to build, and the device does what is timed.
add_library(samebits-check-programs OBJECT integer_programs.cpp float_programs.cpp
            reduction_programs.cpp product_programs.cpp indexing_programs.cpp gradient_programs.cpp)
target_compile_options(samebits-check-programs PUBLIC -O0)
target_link_libraries(samebits-check-programs PUBLIC samebits_dtypes)

add_executable(samebits-check main.cpp devices.cpp digests.cpp)
target_link_libraries(samebits-check PRIVATE samebits-check-programs)
set_target_properties(samebits-check samebits-check-programs PROPERTIES UNITY_BUILD ON
                      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")

add_executable(samebits-gpu-kernels EXCLUDE_FROM_ALL gpu_kernels.cpp)
target_link_libraries(samebits-gpu-kernels PRIVATE samebits-check-programs)

# The unit tests tie the device to the reference; `./dev matrix` runs this on devices too.
samebits_add_test(committed-digests samebits-check --only reference)
