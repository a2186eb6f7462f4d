// The backends, and the programs that they plan.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <bit>
#include <filesystem>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "constants.hpp"
#include "gil.hpp"
#include "module.hpp"
#include "opencl_loader.hpp"
#include "readings.hpp"
#include "samebits/opencl/device_choice.hpp"
#include "samebits/opencl/disk_cache.hpp"
#include "samebits/opencl/process.hpp"
#include "samebits/samebits.hpp"

namespace samebits::python {
namespace {

using tensors = std::vector<any_tensor>;
using exprs = std::vector<any_expr>;
using std::optional;

exprs resident(const backend& on, const exprs& xs) {
  return dynamic_cast<const opencl*>(&on) != nullptr ? with_constants_on(on, xs) : xs;
}

/// f(xs as `on` can compute them), without the GIL.
template <class F>
auto computing(const backend& on, const exprs& xs, F f) {
  const exprs current = readings::current(xs);
  return without_gil([&] { return f(resident(on, current)); });
}

/// Lets the expressions that read `out` keep their values.
void before_writing(const backend& on, const any_tensor& out) {
  readings::before_writing(out, [&](const detail::array& bytes) {
    return without_gil([&] {
      return bytes.on_device() ? on.eval_untyped({detail::make_leaf(bytes)})[0]
                               : cpu().upload_untyped(bytes);
    });
  });
}

void bind_shared_members(nb::module_& m) {
  nb::class_<backend>(m, "Backend")
      .def("empty",
           [](const backend& on, any_dtype type, const numbers& extents) {
             return without_gil([&] { return on.empty(type, extents); });
           })
      .def("upload", [](const backend& on,
                        const any_tensor& x) { return without_gil([&] { return on.upload(x); }); })
      .def("download",
           [](const backend& on, const any_tensor& x) {
             return without_gil([&] { return on.download(x); });
           })
      .def("download_into",
           [](const backend& on, const any_tensor& x, const any_tensor& host) {
             without_gil([&] { on.download_untyped(x.untyped(), host.untyped()); });
           })
      .def("eval",
           [](const backend& on, const exprs& xs) {
             return computing(on, xs, [&](const exprs& ys) { return on.eval(ys); });
           })
      .def("assign",
           [](const backend& on, const tensors& outs, const exprs& xs) {
             computing(on, xs, [&](const exprs& ys) { on.assign(outs, ys); });
           })
      .def("nonzero",
           [](const backend& on, const any_expr& x) {
             return computing(on, {x}, [&](const exprs& ys) { return on.nonzero(ys[0]); });
           })
      .def("freeze",
           [](const backend& on, const any_expr& x) {
             return computing(on, {x}, [&](const exprs& ys) { return on.freeze(ys[0]); });
           })
      .def("before_writing", before_writing)
      .def("finish", [](const backend& on) { without_gil([&] { on.finish(); }); });

  nb::class_<oracle, backend>(m, "Oracle").def(nb::init<>());
  nb::class_<cpu, backend>(m, "Cpu").def_prop_ro("threads", &cpu::threads);
  m.def("open_cpu", [](int threads, vectors widest) {
    return make_for_python([&] { return cpu({threads, widest}); });
  });
}

// Devices.

/// f(), which may be the first to call the driver.
template <class F>
auto asking_driver(F f) {
  return detail::process::with_driver([&] { return detail::translating_errors("opencl", f); });
}

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const auto& device : asking_driver(detail::all_devices)) names.push_back(device.name());
  return names;
}

std::string missing_gpu_advice() {
  if (!detail::os::has_nvidia_card()) return {};
  return std::string(
      asking_driver([] { return detail::missing_gpu_advice(detail::all_devices()); }));
}

auto open_device(const optional<std::string>& name, bool use_double,
                 optional<bool> double_functions, bool native_divide, optional<bool> gpu_style,
                 int work_group_size, optional<bool> flush_subnormals, optional<multipliers> best,
                 const optional<std::filesystem::path>& cache_dir, std::uintmax_t cache_bytes,
                 const optional<decltype(opencl::options::on_build)>& on_build) {
  if (!has_opencl_loader()) {
    detail::fail("opencl",
                 "OpenCL's loader, libOpenCL.so.1, was not found; install it and a driver, such as "
                 "the packages ocl-icd-libopencl1 and pocl-opencl-icd, or use sb.cpu()");
  }
  const opencl::options options{
      use_double,       double_functions,
      native_divide,    gpu_style,
      work_group_size,  cache_dir.value_or(detail::users_cache_directory()),
      cache_bytes,      on_build.value_or(nullptr),
      flush_subnormals, best};
  const auto find = [&] {
    return name ? detail::best_device_named(name->c_str(), "device")
                : detail::best_device_named(std::getenv("SAMEBITS_DEVICE"), "SAMEBITS_DEVICE");
  };
  return make_for_python([&] { return opencl(asking_driver(find), options); });
}

void bind_devices(nb::module_& m) {
  nb::class_<explanation>(m, "explanation", "How a device would compute an expression.")
      .def_prop_ro("kernel_count", &explanation::kernel_count)
      .def_prop_ro("program_count", &explanation::program_count)
      .def_prop_ro("bytes_read", &explanation::bytes_read)
      .def_prop_ro("bytes_written", &explanation::bytes_written)
      .def_prop_ro("bytes_moved", &explanation::bytes_moved)
      .def_prop_ro("temporary_bytes", &explanation::temporary_bytes)
      .def_prop_ro("source", &explanation::source)
      .def("__repr__", [](const explanation& x) { return (std::ostringstream() << x).str(); });

  nb::class_<verification>(m, "verification",
                           "True if a backend and the oracle agree in every bit.")
      .def_prop_ro("op", [](const verification& x) { return text_of(x.op); })
      .def_prop_ro("index", [](const verification& x) { return tuple_of(x.index); })
      .def_ro("device_bits", &verification::device_bits)
      .def_ro("reference_bits", &verification::reference_bits)
      .def_prop_ro("message", [](const verification& x) { return text_of(x.message()); })
      .def("__repr__", [](const verification& x) { return text_of(x.message()); })
      .def("__bool__", [](const verification& x) { return static_cast<bool>(x); });

  nb::class_<opencl, backend>(m, "Device")
      .def_prop_ro("name", [](const opencl& on) { return text_of(on.device().name()); })
      // With neither subnormals nor fma, each term of a product is worked out in integers.
      .def_prop_ro("is_quick_gpu",
                   [](const opencl& on) {
                     return (on.device().type() & CL_DEVICE_TYPE_GPU) != 0 &&
                            detail::has_usable_floats(on.device()) &&
                            (detail::floats_have(on.device(), CL_FP_DENORM) ||
                             detail::floats_have(on.device(), CL_FP_FMA));
                   })
      .def("programs",
           [](const opencl& on) { return std::pair(on.programs().compiled, on.programs().loaded); })
      .def("page_locked",
           [](const opencl& on, any_dtype type, const numbers& extents) {
             const shape wanted(extents);
             const auto bytes = without_gil([&] {
               return on.page_locked<std::uint8_t>({wanted.count() * size_of(type.untyped())});
             });
             return any_tensor(
                 {bytes.untyped().memory, detail::layout::dense(wanted), type.untyped()}, type);
           })
      .def("explain",
           [](const opencl& on, const exprs& xs) {
             return computing(on, xs, [&](const exprs& ys) {
               return detail::backend_access::explain(on, detail::nodes_of(ys));
             });
           })
      .def("verify", [](const opencl& on, const any_expr& x) {
        return computing(on, {x}, [&](const exprs& ys) { return on.verify(ys[0]); });
      });
  m.def("open_device", open_device);
  m.def("device_names", [] { return without_gil(device_names); });
  m.def("missing_gpu_advice", [] { return without_gil(missing_gpu_advice); });
}

// Programs. Python traces a function itself, since its errors and its frames are the user's.

/// Equal for tensors of equal dtypes and shapes.
nb::bytes signature_of(const nb::list& xs) {
  detail::key all;
  for (const nb::handle item : xs) {
    const auto& x = nb::cast<const any_tensor&>(item);
    all << std::bit_cast<std::uint16_t>(x.dtype()) << x.shape();
  }
  return nb::bytes(all.bytes().data(), all.bytes().size());
}

/// The results come with their parameters, since a change of any leaf makes new nodes of both.
exprs with_parameters(const detail::any_trace& f, exprs results) {
  results.insert(results.begin(), f.parameters.begin(), f.parameters.end());
  return readings::resolved(std::move(results));
}

detail::any_trace completed(detail::any_trace f, const backend& on, const exprs& both) {
  const exprs all = resident(on, both);
  const auto first_result = all.begin() + std::ssize(f.parameters);
  f.parameters.assign(all.begin(), first_result);
  f.results.assign(first_result, all.end());
  return f;
}

/// About how much memory a program of these results takes: its plan, and its constants.
std::size_t bytes_of_program(const exprs& results) {
  const detail::flat_graph graph(detail::nodes_of(results));
  std::size_t bytes = graph.plan_bytes();
  std::unordered_set<const detail::storage*> counted;
  for (const detail::array* x : graph.tensors()) {
    const auto* constant = dynamic_cast<const constant_storage*>(x->memory.get());
    if (constant != nullptr && counted.insert(constant).second) bytes += constant->values.bytes();
  }
  return bytes;
}

void bind_programs(nb::module_& m) {
  nb::class_<any_program>(m, "Program")
      .def("run",
           [](const any_program& program, const tensors& inputs) {
             return without_gil([&] { return program.run(inputs); });
           })
      .def("run_into", [](const any_program& program, const tensors& outs, const tensors& inputs,
                          const numbers& start, const numbers& stop) {
        without_gil([&] { program.run(outs, inputs, {.window = {start, stop}}); });
      });
  m.def("signature_of", signature_of);
  m.def("bytes_of_program", bytes_of_program);

  using detail::any_trace;
  using infos = std::vector<std::tuple<any_dtype, numbers, numbers>>;
  nb::class_<any_trace>(m, "Trace")
      .def(nb::new_([](const infos& given) {
        std::vector<any_info> inputs;
        inputs.reserve(given.size());
        for (const auto& [type, extents, strides] : given)
          inputs.push_back({type, extents, strides});
        return any_trace(std::move(inputs));
      }))
      .def("parameters", [](const any_trace& f) { return f.parameters; })
      .def("validate",
           [](const any_trace& f, const backend& on, const exprs& results) {
             const exprs both = with_parameters(f, results);
             without_gil([&] {
               detail::backend_access::validate(on, completed(f, on, both).untyped("validate"));
             });
           })
      .def("plan", [](any_trace f, const backend& on, const exprs& results, bool runs_at_once) {
        f.runs_at_once = runs_at_once;
        const exprs both = with_parameters(f, results);
        return make_for_python([&] { return any_program(on, completed(f, on, both)); });
      });
}

}  // namespace

exprs ready_for(const backend& on, const exprs& xs) {
  return computing(on, xs, [](const exprs& ys) { return ys; });
}

void bind_backends(nb::module_& m) {
  bind_shared_members(m);
  bind_devices(m);
  bind_programs(m);
}

}  // namespace samebits::python
