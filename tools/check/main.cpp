// samebits-check. The Python package runs the same command as `samebits check`.
#include "command.hpp"
// On Windows this brings the system's macros.
#include "../command_line.hpp"

int main(int count, char** words) {
  return samebits::check::command("samebits-check", samebits::tools::arguments_of(count, words));
}
