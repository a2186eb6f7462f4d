add_executable(samebits-heat heat.cpp)
target_compile_options(samebits-heat PRIVATE -O0)
target_link_libraries(samebits-heat PRIVATE samebits_dtypes MPI::MPI_CXX)
samebits_add_mpi_tests(example-heat samebits-heat)
