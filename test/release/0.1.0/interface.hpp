#pragma once

#include <climits>
#include <samebits/samebits.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "../inputs.hpp"

#ifdef RELEASED_WITH_DLPACK
#include <samebits/dlpack.hpp>
#endif

// The release's public names that are not operators.

/// Programs had to write these themselves, and the library's own must not get in their way.
template <class T>
std::ostream& operator<<(std::ostream& out, const samebits::tensor<T>& /*x*/) {
  return out << "my tensor";
}

template <class T>
samebits::expr<T>& operator+=(samebits::expr<T>& x, const samebits::expr<T>& y) {
  return x = samebits::add(x, y, samebits::saturate);
}

inline std::string printed(const auto& x) {
  std::ostringstream text;
  text << x;
  return text.str();
}

inline samebits::expr<int> saturated_sum(samebits::expr<int> x, const samebits::expr<int>& y) {
  return x += y;
}

namespace released {

using ints = xt::xarray<int>;

inline void require(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("expected that " + claim);
}

struct add_square {
  using signature = int(int, int);
  static constexpr std::string_view name = "add_square";
  static constexpr std::string_view opencl_functions = "int square(int x) { return x * x; }";
  static constexpr bool ignores_nan_bits = true;
  static std::string opencl(std::string_view a, std::string_view b) {
    return sb::format("({0})({1} + square({2}))", sb::opencl_type<int>, a, b);
  }
  static auto reference(const auto& a, const auto& b) {
    return sb::each([](int x, int y) { return x + y * y; }, a, b);
  }
};

static_assert(integer<int> && narrow_float<half> && floating<bfloat16> && number<double> &&
              fixed<qs8<3>> && element<bool> && operand<tensor<const int>> && argument<float> &&
              beside<int, expr<int>> && max_rank == 8);
static_assert(std::same_as<dtype_of<tensor<const int>>, int> &&
              std::same_as<common_dtype<int, expr<half>>, half> &&
              std::same_as<qs16<9>, fixed_point<std::int16_t, 9>> &&
              std::same_as<half, small_float<5>>);

inline void use_host_types() {
  const shape extents{2, 3};
  require(extents.count() == 6 && extents.with(0, 4).str() == "(4, 3)" && dims{1, -1}[1] == -1,
          "shapes count");
  require(half(1.5).bits == 0x3e00 && bfloat16::from_bits(0x4000) == 2.F && qs8<2>(0.75).raw == 3 &&
              qs8<2>::from_raw(2) == 0.5F,
          "the number types convert");

  int values[] = {1, 2, 3, 4, 5, 6};
  const tensor<const int> x = view(values, {2, 2}, {3, 1});
  require(x.rank() == 2 && x.size() == 4 && x.strides() == dims{3, 1} && x.offset() == 0 &&
              x.data() == values && !x.on_device() && view(values, {2, 2}).size() == 4,
          "a tensor describes its memory");
  require(cpu().download(view_bytes<int>(values, {2}, {12}, 4)) == ints{2, 5}, "bytes are viewed");
  require(printed(x) == "my tensor", "a program's own << is called");
  require(cpu().item(saturated_sum(constant(INT_MAX), constant(1))) == INT_MAX, "and its own +=");
  require(cpu().item(sum(x, axis_list::all(), keepdims_t(true))) == 12, "axes are listed");
  require(tensor<float>().shape() == shape{0}, "a default tensor is empty");
#ifdef RELEASED_WITH_DLPACK
  require(from_dlpack<int>(to_dlpack(view(values))).data() == values, "DLPack copies nothing");
#endif
}

/// What both backends have. `b` is not a `backend&`, so that it can configure.
void use_backend(const auto& b) {
  const backend& base = b;
  const tensor<int> x = base.upload(ints{{1, 2}, {3, 4}});
  const tensor<int> out = base.empty<int>({2, 2});
  base.assign(out, apply<add_square>(x, transpose(x)));
  std::vector<int> row(2);
  base.download(reshape(slice(out, 0, 1, end), {-1}), row);
  require(row == std::vector{7, 20} && base.item(max(out)) == 20, "a user's operator runs");

  const auto twice = [](const auto& y) { return y * 2; };
  const status fine = base.validate(twice, info<int>{{2, 2}, {2, 1}});
  require(fine && fine.shape() == x.shape() && fine.message().empty(), "validate accepts");
  const auto kernel = b.configure(twice, info<int>{x.shape()});
  kernel.run(x, x, {.window = window{.start = {1}, .stop = {2}}});
  base.finish();
  require(kernel.shape() == x.shape() && base.download(x) == ints{{1, 2}, {6, 8}}, "a window runs");

  std::string message;
  try {
    base.eval(x - base.empty<int>({3}));
  } catch (const error& fault) {
    message = fault.what();
  }
  require(message.starts_with("subtract"), "an error names its operator");
}

inline void use_device(const opencl& gpu) {
  const opencl_options options{.use_double = false,
                               .double_functions = false,
                               .native_divide = false,
                               .gpu_style = true,
                               .work_group_size = 32,
                               .cache_dir = "",
                               .cache_bytes = 1000};
  for (const opencl& other :
       {opencl(gpu.queue(), options), opencl(gpu.queue().get()), opencl(gpu.device())}) {
    const program_counts before = other.programs();
    require(other.item(sum(arange<int>(5))) == 10, "each kind of backend computes");
    require(other.programs().compiled + other.programs().loaded > before.compiled, "it builds");
  }

  const boost::compute::buffer buffer(gpu.context(), 16);
  const tensor<int> x = gpu.view<int>(buffer, {4});
  const tensor<int> host = gpu.page_locked<int>({4});
  cpu().assign(host, arange<int>(4));
  const queue_options lane{.queue = gpu.new_queue(), .after = {}};
  const opencl::event sent = gpu.upload_async(x, host, lane);
  const opencl::configured<int, int> flip_sign =
      gpu.configure([](auto y) { return -y; }, info<int>{{4}});
  flip_sign.run(x, x, opencl::run_options{.queue = lane.queue, .after = sent, .event = false});
  gpu.download_async(x, host, lane).wait();
  require(host.data()[3] == -3 && gpu.map(x).data()[2] == -2 && x.buffer() == buffer,
          "a lane runs");
  require(gpu.download(gpu.view<int>(buffer.get(), {2}, {2}, 1)) == ints{-1, -3} &&
              gpu.download(gpu.view_bytes<int>(buffer, {2}, {4}, 8)) == ints{-2, -3},
          "a buffer is viewed");

  const explanation plan = gpu.explain(x + 1);
  require(plan.kernel_count() == 1 && plan.bytes_read() == 16 && plan.bytes_written() == 16 &&
              plan.bytes_moved() == 32 && printed(plan).find(plan.source()) != std::string::npos,
          "a plan is explained");
  const verification report = gpu.verify(x + 1);
  require(report && report.op.empty() && report.index.empty() && report.element_bytes == 0 &&
              report.device_bits == report.reference_bits && printed(report) == report.message(),
          "the backends agree");
#ifdef RELEASED_WITH_DLPACK
  require(from_dlpack<int>(gpu, to_dlpack(x)).buffer() == buffer, "DLPack lends a buffer");
#endif
}

}  // namespace released
