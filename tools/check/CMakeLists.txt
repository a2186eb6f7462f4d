# One translation unit at -O0 is the quickest to build, and the device does what is timed.
add_executable(samebits-check main.cpp devices.cpp digests.cpp integer_programs.cpp
               float_programs.cpp reduction_programs.cpp product_programs.cpp
               indexing_programs.cpp)
set_target_properties(samebits-check PROPERTIES UNITY_BUILD ON UNITY_BUILD_CODE_BEFORE_INCLUDE
                      "// NOLINTNEXTLINE(bugprone-suspicious-include)")
target_compile_options(samebits-check PRIVATE -O0)
target_link_libraries(samebits-check PRIVATE samebits_backends)

# The unit tests tie the device to the reference; `./dev matrix` runs this on devices too.
add_test(NAME committed-digests COMMAND samebits-check --only reference)
