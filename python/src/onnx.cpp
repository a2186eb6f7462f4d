// Sessions of ONNX models.

#include "samebits/onnx.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <filesystem>
#include <optional>
#include <string>
#include <tuple>

#include "gil.hpp"
#include "module.hpp"

namespace samebits::python {
namespace {

using given_values = std::map<std::string, onnx::value>;

/// An extent, or else a name, or else None.
nb::object to_python(const onnx::dimension& axis) {
  if (axis.extent) return nb::int_(*axis.extent);
  return axis.name.empty() ? nb::none() : nb::object(text_of(axis.name));
}

nb::list to_python(const std::vector<onnx::value_info>& values) {
  nb::list all;
  for (const onnx::value_info& x : values) {
    nb::list axes;
    for (std::size_t i = 0; x.shape && i < x.shape->size(); ++i)
      axes.append(to_python((*x.shape)[i]));
    all.append(nb::make_tuple(text_of(x.name), x.type, x.shape ? nb::object(axes) : nb::none(),
                              x.has_default));
  }
  return all;
}

template <class Value, class Convert>
nb::dict to_python(const std::map<std::string, Value>& entries, Convert convert) {
  nb::dict all;
  for (const auto& [name, value] : entries) all[text_of(name)] = convert(value);
  return all;
}

nb::dict to_python(const onnx::model_info& model) {
  nb::list obstacles;
  for (const std::string& cause : model.obstacles) obstacles.append(text_of(cause));
  nb::dict all;
  all["inputs"] = to_python(model.inputs);
  all["outputs"] = to_python(model.outputs);
  all["operators"] = to_python(model.operators, [](std::int64_t count) { return count; });
  all["obstacles"] = obstacles;
  all["opset"] = model.opset;
  all["version"] = model.version;
  all["producer"] = text_of(model.producer);
  all["domain"] = text_of(model.domain);
  all["graph_name"] = text_of(model.graph_name);
  all["graph_description"] = text_of(model.graph_description);
  all["description"] = text_of(model.description);
  all["metadata"] = to_python(model.metadata, text_of);
  nb::list initializers;
  for (const std::string& name : model.initializers) initializers.append(text_of(name));
  all["initializers"] = initializers;
  return all;
}

/// The outputs in the model's order.
std::vector<onnx::value> run(const onnx::session& net, const given_values& given,
                             std::uint64_t seed, std::uint64_t number) {
  const onnx::named_values inputs(given.begin(), given.end());
  const onnx::named_values named = without_gil([&] {
    return net.run_values(inputs, {seed, number});
  });
  std::vector<onnx::value> outputs;
  outputs.reserve(named.size());
  for (const onnx::value_info& output : net.info().outputs)
    outputs.push_back(named.at(output.name));
  return outputs;
}

nb::list profile(const onnx::session& net, const given_values& given, std::uint64_t seed) {
  const onnx::named_values inputs(given.begin(), given.end());
  nb::list lines;
  for (const auto& line : without_gil([&] { return net.profile(inputs, {seed}); })) {
    nb::list nodes;
    for (const std::string& node : line.nodes) nodes.append(text_of(node));
    lines.append(nb::make_tuple(nodes, tuple_of(line.shape), line.seconds));
  }
  return lines;
}

}  // namespace

void bind_onnx(nb::module_& m) {
  using onnx::session;
  nb::class_<session>(m, "Session")
      .def("info", [](const session& net) { return to_python(net.info()); })
      .def("run", run)
      .def("profile", profile)
      .def("verify",
           [](const session& net, const session& reference, const given_values& given,
              std::uint64_t seed) {
             const onnx::named_values inputs(given.begin(), given.end());
             return without_gil([&] { return net.verify(reference, inputs, {seed}); });
           })
      .def("plans_made",
           [](const session& net) { return without_gil([&] { return net.plans_made(); }); });
  m.def("load_model", [](const backend& on, const std::filesystem::path& file,
                         const onnx::named_tensors& initializers, precision in) {
    return make_for_python([&] { return session(on, file, {initializers, in}); });
  });
  m.def("parse_model", [](const backend& on, const nb::bytes& contents,
                          const std::optional<std::filesystem::path>& folder,
                          const onnx::named_tensors& initializers, precision in) {
    const std::string_view bytes(contents.c_str(), contents.size());
    return make_for_python([&] {
      return session::from_bytes(on, bytes, folder, {initializers, in});
    });
  });
  m.def("inspect_model", [](const std::filesystem::path& file) {
    return to_python(without_gil([&] { return onnx::inspect(file); }));
  });
}

}  // namespace samebits::python
