// A boost::compute::vector, shared with Boost.Compute's algorithms on one queue.
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/reverse.hpp>
#include <boost/compute/container/vector.hpp>

#include "../check.hpp"

namespace compute = boost::compute;
namespace sb = samebits;

int main() {
  const sb::opencl gpu;
  compute::command_queue queue = gpu.queue();
  std::vector<float> host{1, 4, 9, 16, 25};
  compute::vector<float> values(host.begin(), host.end(), queue);

  const auto x = gpu.view<float>(values.get_buffer(), {values.size()});
  gpu.assign(x, sb::sqrt(x));
  compute::reverse(values.begin(), values.end(), queue);
  gpu.assign(x, x - sb::mean(x));

  compute::copy(values.begin(), values.end(), host.begin(), queue);
  examples::require(host == std::vector<float>{2, 1, 0, -1, -2}, "the three steps ran in order");
  return 0;
}
