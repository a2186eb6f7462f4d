// The four example jobs, end to end.
#include "jobs.hpp"
#include "rows.hpp"

namespace bench {

void add_job_rows() {
  add_row("job/motion", 0, [](inputs& in) {
    const jobs::motion found =
        jobs::detect_motion(in.random<u8>({2160, 3840}), in.random<u8>({2160, 3840}), 120, 120);
    return results(found.mask, found.counts, found.background);
  });
  add_row("job/flat_field", 0, [](inputs& in) {
    const auto stack = [&] { return in.random<u16>({8, 2048, 2048}); };
    return jobs::correct_flat_field(stack(), jobs::mean_frame(stack()), jobs::mean_frame(stack()));
  });
  add_row("job/classifier", 0, [](inputs& in) {
    const auto input = jobs::classifier_input(
        in.random<u8>({1080, 1920, 3}), in.random<float>({3, 1, 1}), in.random<float>({3, 1, 1}));
    const jobs::classes found = jobs::classifier_output(in.random<s8>({32, 1000}), 0.125F, 3);
    return results(sb::cast<sb::half>(input), found.probabilities, found.best);
  });
  add_row("job/alexnet", 0, [](inputs& in) {
    const auto block = [&](s64 channels, s64 side) {
      return jobs::alexnet_block(in.random<float>({32, channels, side, side}),
                                 in.random<float>({channels, 1, 1}));
    };
    return results(block(96, 55), block(256, 27));
  });
}

}  // namespace bench
