// DLPack tensors in and out, on the host and on a device.
#include <samebits/dlpack.hpp>

#include "../check.hpp"

namespace sb = samebits;
using examples::require;

/// Another library's 2 x 3 matrix, stored by columns after one element of padding.
struct foreign_matrix {
  float storage[7] = {0, 1, 4, 2, 5, 3, 6};
  std::int64_t shape[2] = {2, 3};
  std::int64_t strides[2] = {1, 2};
  int releases = 0;
  DLManagedTensor managed{
      {storage, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, strides, sizeof(float)},
      this,
      [](DLManagedTensor* self) { ++static_cast<foreign_matrix*>(self->manager_ctx)->releases; }};
};

void take_from_the_host() {
  const sb::cpu cpu;
  foreign_matrix matrix;
  {
    const sb::expr<float> doubled = sb::from_dlpack<float>(&matrix.managed) * 2.F;
    require(matrix.releases == 0, "the expression keeps the matrix");
    require(cpu.download(cpu.eval(doubled)) == xt::xarray<float>{{2, 4, 6}, {8, 10, 12}},
            "strides and offset are followed");
  }
  require(matrix.releases == 1, "the last view releases the matrix");
}

void lend_and_take_back(const sb::opencl& gpu) {
  const auto tail = [](const sb::backend& b) {
    return sb::slice(b.eval(sb::arange<int>(7)), 0, 1, 7, 2);
  };
  const xt::xarray<int> want{1, 3, 5};

  DLManagedTensor* host = sb::to_dlpack(tail(sb::cpu()));
  require(host->dl_tensor.dtype.code == kDLInt && host->dl_tensor.strides[0] == 2, "it is a view");
  require(sb::cpu().download(sb::from_dlpack<int>(host)) == want, "the loan keeps its memory");

  DLManagedTensor* device = sb::to_dlpack(tail(gpu));
  require(device->dl_tensor.device.device_type == kDLOpenCL, "its data is a cl_mem");
  require(gpu.download(sb::from_dlpack<int>(gpu, device)) == want, "the loan keeps its buffer");
}

/// Producers allocate nothing for a tensor without elements.
void take_empty_tensors(const sb::opencl& gpu) {
  foreign_matrix matrix;
  matrix.shape[0] = 0;
  matrix.managed.dl_tensor.data = nullptr;
  require(sb::from_dlpack<float>(&matrix.managed).shape() == sb::shape{0, 3}, "the host takes it");
  matrix.managed.dl_tensor.device.device_type = kDLOpenCL;
  require(gpu.item(sb::sum(sb::from_dlpack<float>(gpu, &matrix.managed))) == 0, "a device does");
  require(matrix.releases == 2, "each was released");
}

/// The producer may reuse its buffer as soon as it has it back.
void give_back_when_idle(const sb::opencl& gpu) {
  const auto fill = gpu.configure([] { return sb::sin(sb::arange<float>(1 << 22)); });
  const auto buffer = gpu.empty<float>(fill.shape());
  const sb::opencl::event done =
      fill.run(sb::from_dlpack<float>(gpu, sb::to_dlpack(buffer)), {.queue = gpu.new_queue()});
  require(done.status() == CL_COMPLETE, "the last view waits for work on another queue");
}

/// Spoils a matrix, which must then be refused and stay the caller's.
void refuse(const std::string& reason, void (*spoil)(DLTensor&)) {
  foreign_matrix matrix;
  spoil(matrix.managed.dl_tensor);
  std::string message;
  try {
    sb::from_dlpack<float>(&matrix.managed);
  } catch (const sb::error& fault) {
    message = fault.what();
  }
  require(message.find(reason) != std::string::npos && matrix.releases == 0,
          "a refusal says \"" + reason + "\", not \"" + message + '"');
}

int main() {
  take_from_the_host();
  const sb::opencl gpu;
  lend_and_take_back(gpu);
  take_empty_tensors(gpu);
  give_back_when_idle(gpu);
  refuse("is not float", [](DLTensor& x) { x.dtype.code = kDLInt; });
  refuse("4 lanes", [](DLTensor& x) { x.dtype.lanes = 4; });
  refuse("device type is 2", [](DLTensor& x) { x.device.device_type = kDLCUDA; });
  refuse("byte offset 2", [](DLTensor& x) { x.byte_offset = 2; });
  refuse("no shape", [](DLTensor& x) { x.shape = nullptr; });
  refuse("null", [](DLTensor& x) { x.data = nullptr; });
  return 0;
}
