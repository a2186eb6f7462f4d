add_executable(samebits-mpi-tests main.cpp ranks_test.cpp ../harness/compare.cpp
               ../harness/devices.cpp)
target_compile_options(samebits-mpi-tests PRIVATE ${SAMEBITS_TEST_FLAGS})
target_compile_definitions(samebits-mpi-tests PRIVATE SAMEBITS_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_include_directories(samebits-mpi-tests PRIVATE ..)
target_link_libraries(samebits-mpi-tests PRIVATE samebits_backends Catch2::Catch2 MPI::MPI_CXX)
# Catch2 3 shuffles the tests by default, and each rank would draw its own order.
samebits_add_mpi_tests(mpi samebits-mpi-tests --order decl)
