// The caller's own queues, buffers and kernels on both sides of ours, ordered by events.
#include <vector>

#include "../check.hpp"

namespace compute = boost::compute;
namespace sb = samebits;

constexpr const char* source = R"cl(
__kernel void count(__global int* x) { x[get_global_id(0)] = get_global_id(0); }
__kernel void add_one(__global int* x) { x[get_global_id(0)] += 1; }
)cl";

sb::expr<int> times_mirror_image(const sb::expr<int>& x) { return x * sb::flip(x, 0); }

int main() {
  constexpr int size = 10'000;
  const compute::device device = sb::opencl().device();
  const compute::context context(device);
  compute::command_queue first(context, device), second(context, device);
  const compute::buffer in(context, size * sizeof(int)), out(context, size * sizeof(int));
  const auto program = compute::program::build_with_source(source, context);
  compute::kernel count(program, "count"), add_one(program, "add_one");
  count.set_arg(0, in);
  add_one.set_arg(0, out);

  const sb::opencl gpu{first};
  const auto x = gpu.view<int>(in, {size}), y = gpu.view<int>(out, {size});
  const auto ours = gpu.configure(times_mirror_image, sb::info<int>{{size}});

  // Between two queues, events give the order.
  const compute::event counted = second.enqueue_1d_range_kernel(count, 0, size, 0);
  second.flush();
  const compute::event multiplied = ours.run(y, x, {.after = counted});
  first.flush();
  const compute::event added = second.enqueue_1d_range_kernel(add_one, 0, size, 0, multiplied);
  second.flush();

  // On the backend's queue, commands run as they were given.
  first.enqueue_barrier(added);
  gpu.assign(y, y * 2);
  first.enqueue_1d_range_kernel(add_one, 0, size, 0);

  const xt::xarray<int> got = gpu.download(y);
  for (int i = 0; i < size; ++i) {
    examples::require(got(i) == (i * (size - 1 - i) + 1) * 2 + 1, "the five steps ran in order");
  }
  return 0;
}
