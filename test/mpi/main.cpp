#define CATCH_CONFIG_RUNNER
#include <mpi.h>

#include "harness/catch.hpp"

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = Catch::Session().run(argc, argv);
  MPI_Finalize();
  return status;
}
