add_executable(samebits-run main.cpp)
target_compile_options(samebits-run PRIVATE -O1)
target_link_libraries(samebits-run PRIVATE samebits::compiled)

# The headers can be installed with no build, and then this is left out.
install(TARGETS samebits-run OPTIONAL COMPONENT samebits)
# Under AddressSanitizer, g++ 12 warns falsely inside the std::regex of xtensor's .npy reader.
target_compile_options(samebits-run PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
