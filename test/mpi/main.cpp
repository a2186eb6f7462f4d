#define CATCH_CONFIG_RUNNER
#include <mpi.h>

#include "harness/catch.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = Catch::Session().run(argc, argv);
  MPI_Finalize();
  return status;
}
