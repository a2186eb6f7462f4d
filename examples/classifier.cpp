// The steps before and after a classifier. The input goes, in one kernel, into one slot of a
// batch that the caller has allocated.
#include "check.hpp"
#include "jobs.hpp"

namespace sb = samebits;
using i8 = std::int8_t;

constexpr std::size_t batch_size = 4, image_size = 3 * 224 * 224;

/// Fills slot 2 of the caller's own cl_mem, and returns the whole batch.
template <class T>
sb::tensor<T> into_batch(const sb::opencl& gpu, const sb::expr<T>& image) {
  examples::require(gpu.explain(image).kernel_count() == 1, "pre-processing is one kernel");
  std::vector<T> zeros(batch_size * image_size);
  cl_mem memory = clCreateBuffer(gpu.queue().get_context(), CL_MEM_COPY_HOST_PTR,
                                 zeros.size() * sizeof(T), zeros.data(), nullptr);
  examples::require(memory != nullptr, "the device has room for a batch");
  auto batch = gpu.view<T>(memory, {batch_size, 3, 224, 224});
  clReleaseMemObject(memory);  // The view has retained it.
  gpu.assign(sb::slice(batch, 0, 2, 3), image);
  return batch;
}

template <class T>
sb::tensor<T> into_batch(const sb::cpu& cpu, const sb::expr<T>& image) {
  auto batch = cpu.eval(sb::constant(T{}, {batch_size, 3, 224, 224}));
  cpu.assign(sb::slice(batch, 0, 2, 3), image);
  return batch;
}

std::uint64_t classify(const auto& b) {
  const auto bgr = b.upload(sb::flip(examples::chelsea(), 2));  // As a camera or OpenCV gives it.
  const auto per_channel = [&](const std::array<float, 3>& values) {
    return sb::reshape(b.upload(values), {3, 1, 1});
  };
  const auto input = jobs::classifier_input(bgr, per_channel({0.485F, 0.456F, 0.406F}),
                                            per_channel({0.229F, 0.224F, 0.225F}));
  const auto halves = into_batch(b, sb::cast<sb::half>(input));
  const auto bytes = into_batch(b, sb::quantize<i8>(input, 0.0187F, i8{-14}));

  // The network would run here. A thousand of each slot's values stand in for its logits.
  const auto logits = sb::slice(sb::reshape(bytes, {batch_size, -1}), 1, 0, 150'000, 150);
  const jobs::classes found = jobs::classifier_output(logits, 0.125F, 3);
  const auto [probabilities, best] = b.eval(found.probabilities, found.best);
  return examples::digest_of(b, halves, bytes, probabilities, best);
}

int main() {
  return examples::check([](const auto& b) { return classify(b); }, 0x9cd5990eacc9dd43);
}
