add_executable(samebits-run main.cpp)
target_compile_options(samebits-run PRIVATE -O1)
target_link_libraries(samebits-run PRIVATE samebits::compiled)

# The headers can be installed with no build, and then this is left out.
install(TARGETS samebits-run OPTIONAL COMPONENT samebits)

# Under AddressSanitizer, g++ 12 warns falsely inside the std::regex of xtensor's .npy reader. Other
# builds go without the flag, which clang-tidy does not know.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*address")
  target_compile_options(samebits-run PRIVATE -Wno-maybe-uninitialized)
endif()
