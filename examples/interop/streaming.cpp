// A stream of frames through page-locked tensors on three queues, so that one frame's upload,
// another's kernel and a third's download can overlap.
#include <vector>

#include "../check.hpp"

namespace sb = samebits;
using u8 = std::uint8_t;

sb::expr<u8> brighten(const sb::expr<u8>& frame) {
  return sb::cast<u8>(sb::sqrt(sb::cast<float>(frame) * 255.F), sb::nearest_even);
}

/// All that one frame in flight needs.
struct lane {
  lane(const sb::opencl& gpu, const sb::shape& frame)
      : queue(gpu.new_queue()),
        host_in(gpu.page_locked<u8>(frame)),
        host_out(gpu.page_locked<u8>(frame)),
        in(gpu.empty<u8>(frame)),
        out(gpu.empty<u8>(frame)) {}

  boost::compute::command_queue queue;
  sb::tensor<u8> host_in, host_out, in, out;
  sb::opencl::event done;
};

int main() {
  constexpr int frames = 16, depth = 3;
  const sb::shape shape{512, 480};
  const auto photo = examples::camera();
  const auto film = [&](int time) { return sb::slice(photo, 1, 2 * time, 2 * time + 480); };

  const sb::cpu cpu;
  const sb::opencl gpu;
  const auto kernel = gpu.configure(brighten, sb::info<u8>{shape});
  std::vector<lane> lanes;
  lanes.reserve(depth);
  for (int i = 0; i < depth; ++i) lanes.emplace_back(gpu, shape);

  for (int time = 0; time < frames + depth; ++time) {
    lane& next = lanes[time % depth];
    if (time >= depth) {  // Take the lane's last result before its tensors are used again.
      next.done.wait();
      examples::require(
          sb::digest(next.host_out) == sb::digest(cpu.eval(brighten(film(time - depth)))),
          "each frame comes back as the reference computes it");
    }
    if (time < frames) {
      cpu.assign(next.host_in, film(time));  // A camera or a decoder would write here.
      gpu.upload_async(next.in, next.host_in, {.queue = next.queue});
      kernel.run(next.out, next.in, {.queue = next.queue});
      next.done = gpu.download_async(next.out, next.host_out, {.queue = next.queue});
    }
  }

  // Where a device shares the host's memory, mapping shows a result without a copy.
  examples::require(sb::digest(gpu.map(lanes[0].out)) == sb::digest(lanes[0].host_out),
                    "a mapped tensor holds what was downloaded");
  return 0;
}
