// Motion detection on a film made by panning across a photograph, two pixels a frame.
#include "check.hpp"
#include "jobs.hpp"

namespace sb = samebits;

std::uint64_t watch(const sb::backend& b) {
  const auto photo = b.upload(examples::camera());

  const auto later = sb::slice(photo, 1, 2, sb::end);
  const auto earlier = sb::slice(photo, 1, 0, -2);
  examples::require(b.item(sb::sum(sb::absdiff(later, earlier))) == 2'509'373,
                    "the distances sum to 2,509,373");
  examples::require(b.item(sb::sum(jobs::detect_motion(later, earlier, 32, 30).counts)) == 26'314,
                    "26,314 pixels move");

  const auto frame = [&](int time) { return sb::slice(photo, 1, 2 * time, 2 * time + 480); };
  const auto background = b.eval(frame(0));
  std::vector<std::uint64_t> digests;
  for (int time = 1; time <= 8; ++time) {
    const jobs::motion found = jobs::detect_motion(frame(time), background, 32, 30);
    const auto [mask, counts] = b.eval(found.mask, found.counts);
    b.assign(background, found.background);
    digests.push_back(examples::digest_of(b, mask, counts, background));
  }
  return sb::digest(digests);
}

int main() { return examples::check(watch, 0x3969ba4a7f71dcf5); }
