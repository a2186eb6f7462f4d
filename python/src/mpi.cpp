// Sums across ranks. The module links no MPI: samebits/mpi.py makes the collective calls.

#include <optional>

#include "gil.hpp"
#include "module.hpp"
#include "samebits/mpi/matmul.hpp"

namespace samebits::python {
namespace {

using namespace detail;

/// `group` has mpi.py's members.
class python_ranks final : public ranks {
 public:
  python_ranks(std::string_view who, nb::handle group)
      : ranks(who, nb::cast<int>(group.attr("rank")), nb::cast<int>(group.attr("size"))),
        group_(group) {}

  void complete(void* data, const byte_ranges& ranges) const override {
    const nb::gil_scoped_acquire gil;
    group_.attr("complete")(message(data, ranges));
  }

  void exchange(const void* from, const byte_ranges& sent, void* to,
                const byte_ranges& got) const override {
    const nb::gil_scoped_acquire gil;
    group_.attr("exchange")(message(const_cast<void*>(from), sent), message(to, got));
  }

 private:
  static nb::tuple message(void* data, const byte_ranges& ranges) {
    static char nothing = 0;
    char* const bytes = data != nullptr ? static_cast<char*>(data) : &nothing;
    return nb::make_tuple(nb::steal(PyMemoryView_FromMemory(bytes, ranges.total, PyBUF_WRITE)),
                          ranges.counts, ranges.starts);
  }

  nb::handle group_;
};

/// reduce(the ranks, x with its type), for a dtype that `Rule` allows.
template <class Rule, class Reduce>
any_tensor reduced(std::string_view who, const backend& on, nb::handle group, value x,
                   Reduce reduce) {
  const python_ranks among(who, group);
  require<Rule>(who, x.dtype());
  const node_ptr local = ready_for(on, {x})[0].untyped();
  return without_gil([&] {
    return with_type<Rule, any_tensor>(
        x.dtype(), [&]<class T>(T) -> any_tensor { return reduce(among, expr<T>(local)); });
  });
}

any_tensor product(const backend& on, nb::handle group, value a, value b,
                   std::optional<any_dtype> named) {
  constexpr std::string_view who = "mpi.matmul";
  const python_ranks among(who, group);
  const any_dtype out = named ? *named : product_result_dtype<void>(who, a, b);
  require<rules::product>(who, out, a.dtype(), b.dtype());
  const std::vector<any_expr> both = ready_for(on, {a, b});
  return without_gil([&] {
    const auto sums = with_type<rules::sums, any_tensor>(
        sum_dtype(out, a.dtype(), b.dtype()), [&]<class Sum>(Sum) -> any_tensor {
          return product_among<Sum>(on, among, both[0], both[1], out);
        });
    const any_tensor result = sums.dtype() == out ? sums : cpu().eval(cast(sums, out));
    return is_host(on) ? result : on.upload(result);
  });
}

}  // namespace

void bind_mpi(nb::module_& m) {
  m.def("mpi_sum", [](const backend& on, nb::handle group, value x, i64 axis, bool keep) {
    return reduced<rules::sum>("mpi.sum", on, group, x, [&](const ranks& among, const auto& local) {
      return sum_among(on, among, local, axis, keepdims_t(keep));
    });
  });
  m.def("mpi_mean", [](const backend& on, nb::handle group, value x, i64 axis, bool keep) {
    return reduced<rules::mean>("mpi.mean", on, group, x,
                                [&](const ranks& among, const auto& local) {
                                  return mean_among(on, among, local, axis, keepdims_t(keep));
                                });
  });
  m.def("mpi_matmul", product);
}

}  // namespace samebits::python
