add_executable(samebits-test-mpi main.cpp ranks_test.cpp)
target_link_libraries(samebits-test-mpi PRIVATE samebits-harness MPI::MPI_CXX)
# Catch2 3 shuffles the tests by default, and each rank would draw its own order.
samebits_add_mpi_tests(mpi samebits-test-mpi --order decl)
