#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <mutex>
#include <string>

#include "parallel.hpp"
#include "record.hpp"
#include "samebits/samebits.hpp"

namespace samebits::tools {

/// The digest of a whole sweep. No result leaves the device.
inline std::uint64_t digest_on(const opencl& device, const function& f, const std::string& title) {
  using u32 = std::uint32_t;
  using u64 = std::uint64_t;
  constexpr u64 chunk = 1 << 22;
  const auto x = device.empty<float>({chunk});
  const auto results = device.empty<float>({chunk});
  const auto bits = [&](const tensor<float>& t) {
    return device.view<u32>(t.buffer(), t.shape(), t.strides(), t.offset());
  };
  const auto digest = device.eval(constant(u64{0}));
  std::mutex turn;
  for_each_chunk(title, f.sweep_size(), chunk, [&](u64 first) {
    const inputs pairs = f.binary ? f.sweep_inputs(first, chunk) : inputs{};
    const auto index = arange<u64>(chunk) + first;
    const std::lock_guard lock(turn);
    if (!f.binary) device.assign(bits(x), cast<u32>(index));
    device.assign(results, f.of(f.binary ? device.upload(pairs.x) : x, device.upload(pairs.y)));
    device.assign(digest, digest + sum(digest_term(index, cast<u64>(bits(results)))));
    device.finish();
  });
  return device.item(digest);
}

/// Prints an input on which the device and the reference differ.
inline void locate_mismatch(const opencl& device, const function& f) {
  constexpr std::size_t chunk = 1 << 20;
  std::atomic<bool> found = false;
  for_each_chunk("searching", f.sweep_size(), chunk, [&](std::uint64_t first) {
    if (found) return;
    const inputs in = f.sweep_inputs(first, chunk);
    const std::string mismatch = f.first_mismatch(device, in, f.run(cpu(), in));
    if (!mismatch.empty() && !found.exchange(true)) std::cout << mismatch << '\n';
  });
  if (!found) std::cout << "the reference differs from the committed digest in the same way\n";
}

/// Compares a binary function's chosen pairs with the reference. No digest covers them.
inline bool same_on_chosen_pairs(const opencl& device, const function& f,
                                 const std::string& title) {
  const inputs in = f.chosen_pairs();
  const std::string mismatch = f.first_mismatch(device, in, f.run(cpu(), in));
  std::cout << format("{}: {} chosen pairs, {}\n", title, in.size(),
                      mismatch.empty() ? "as on the reference" : "WRONG: " + mismatch);
  return mismatch.empty();
}

/// Compares lrn's way to pow with pow itself, on every base from 2^-32 to 2^32.
inline bool plain_pow_agrees(const opencl& device, const std::string& title) {
  using u32 = std::uint32_t;
  constexpr u32 chunk = 1 << 22;
  const auto x = device.empty<float>({chunk});
  const auto bits = device.view<u32>(x.buffer(), x.shape(), x.strides(), x.offset());
  std::int64_t wrong = 0;
  for (u32 first = bits_of(0x1p-32F); first < bits_of(0x1p32F); first += chunk) {
    device.assign(bits, arange<u32>(chunk) + first);
    for (const float y : {0.6F, 1.5F, -3.99F, 4.F}) {
      wrong += device.item(device.eval(sum(detail::plain_pow(x, y) != pow(x, y))));
    }
  }
  std::cout << format("{}: lrn's own way differs on {} pairs\n", title, wrong);
  return wrong == 0;
}

/// Sweeps `f` on each path that the best device has. True if each gives the committed digest.
inline bool sweep_device(const function& f) {
  const std::uint64_t committed = committed_record(f).digest;
  bool same = true;
  for (const bool with_double : {true, false}) {
    if (with_double && !opencl().device().supports_extension("cl_khr_fp64")) continue;
    const opencl device{opencl::options{.double_functions = with_double}};
    const std::string title = format("{} {} double", f.name, with_double ? "with" : "without");
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t digest = digest_on(device, f, title);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::cout << format("{} on {}: {} inputs in {} s, digest {}, {}", title, device.device().name(),
                        f.sweep_size(), std::round(10 * took.count()) / 10, detail::hex(digest, 8),
                        digest == committed ? "as committed" : "WRONG")
              << std::endl;
    if (digest != committed) locate_mismatch(device, f);
    same = (!f.binary || same_on_chosen_pairs(device, f, title)) && digest == committed && same;
    if (f.name == pow_function.name) same = plain_pow_agrees(device, title) && same;
  }
  return same;
}

}  // namespace samebits::tools
