#define CATCH_CONFIG_RUNNER
#include "harness/catch.hpp"

namespace test {
void close_devices();
}  // namespace test

int main(int argc, char** argv) {
  const int status = Catch::Session().run(argc, argv);
  test::close_devices();  // Some drivers cannot release an object once main has returned.
  return status;
}
