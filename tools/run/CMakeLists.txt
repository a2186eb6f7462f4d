add_executable(samebits-run main.cpp)
target_compile_options(samebits-run PRIVATE -O1)
target_link_libraries(samebits-run PRIVATE samebits::compiled ZLIB::ZLIB)

# The headers can be installed with no build, and then this is left out.
install(TARGETS samebits-run OPTIONAL COMPONENT samebits)
