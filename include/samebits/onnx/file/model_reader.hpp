#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/onnx/file/tensor_reader.hpp"

namespace samebits::detail::importer {

/// Reads a ModelProto. The numbers of the fields are those of onnx.proto.
class model_reader {
 public:
  /// The result's initializers point into `files`.
  static proto::model read(model_files& files) {
    const std::string_view bytes = files.model();
    if (bytes.empty()) reject("it is empty");
    refuse_other_formats(bytes);
    try {
      proto::model model = model_reader(files).read_model(wire::over(bytes));
      files.require_all_replaced();
      return model;
    } catch (const protozero::end_of_buffer_exception&) {
      reject("it is cut short or garbled: a field of its protobuf runs past the end");
    } catch (const protozero::exception& fault) {
      reject("it is garbled, or is not an ONNX model: its protobuf has an error ({})",
             fault.what());
    }
  }

 private:
  /// How files start that are often taken for a model.
  static constexpr std::pair<std::string_view, std::string_view> other_files[] = {
      {"version https://git-lfs", "a Git LFS pointer to one; fetch it with `git lfs pull`"},
      {"PK\3\4", "a zip archive, as a PyTorch checkpoint is; unpack it, or export it to ONNX"},
      {"\x1f\x8b", "a gzip archive; unpack it"},
      {"<!", "a web page; download the raw file"},
      {"<html", "a web page; download the raw file"},
      {"<", "one as text; save it in binary, with onnx.save"},
      {"{", "one as JSON; save it in binary, with onnx.save"},
      {"ir_version", "one as text; save it in binary, with onnx.save"}};

  static void refuse_other_formats(std::string_view bytes) {
    if (bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM")
      reject(
          "it is not an ONNX model, but an .ort file of ONNX Runtime; use the .onnx that it was "
          "made from");
    // No protobuf of a model starts with a byte order mark or with a space.
    bytes.remove_prefix(std::min(bytes.find_first_not_of("\xef\xbb\xbf \t\r\n"), bytes.size()));
    for (const auto& [start, what] : other_files) {
      if (bytes.starts_with(start)) reject("it is not an ONNX model, but {}", what);
    }
  }

  explicit model_reader(model_files& files) : files_(files) {}

  proto::model read_model(wire::message in) {
    proto::model model;
    onnx::model_info& info = model.info;
    std::int64_t ir_version = 0;
    std::optional<std::int64_t> opset;
    std::optional<wire::message> graph;
    bool has_imports = false;
    while (in.next()) {
      budget_.spend();
      switch (in.tag_and_type()) {
        case wire::integer(1): ir_version = in.get_int64(); break;
        case wire::bytes(2): info.producer = in.get_string(); break;
        case wire::bytes(4): info.domain = in.get_string(); break;
        case wire::integer(5): info.version = in.get_int64(); break;
        case wire::bytes(6): info.description = in.get_string(); break;
        case wire::bytes(7): graph = in.get_message(); break;
        case wire::bytes(8):
          read_import(in.get_message(), opset);
          has_imports = true;
          break;
        case wire::bytes(14): info.metadata.insert(wire::read_entry(in.get_message())); break;
        case wire::bytes(25): model.functions.push_back(read_function(in.get_message())); break;
        default: in.skip();
      }
    }
    if (!graph) reject("it has no graph, so it is cut short or is not an ONNX model");
    const bool predates_opsets = ir_version == 1 || ir_version == 2;
    if (!has_imports && !predates_opsets) reject("it names no opset, so it may be cut short");
    model.graph = read_graph(*graph, 0);
    info.opset = opset.value_or(predates_opsets ? 1 : 0);
    info.graph_name = model.graph.name;
    info.graph_description = model.graph.description;
    return model;
  }

  static std::string read_domain(wire::message& in) {
    const std::string_view domain = wire::get_bytes(in);
    return std::string(domain == "ai.onnx" ? "" : domain);
  }

  /// Sets `opset` if the import is of ONNX's own operators.
  static void read_import(wire::message in, std::optional<std::int64_t>& opset) {
    std::string domain;
    std::int64_t version = 0;
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::bytes(1): domain = read_domain(in); break;
        case wire::integer(2): version = in.get_int64(); break;
        default: in.skip();
      }
    }
    if (domain.empty()) opset = version;
  }

  proto::function read_function(wire::message in) {
    proto::function f;
    while (in.next()) {
      budget_.spend();
      switch (in.tag_and_type()) {
        case wire::bytes(1): f.name = in.get_string(); break;
        case wire::bytes(4): f.inputs.push_back(in.get_string()); break;
        case wire::bytes(5): f.outputs.push_back(in.get_string()); break;
        case wire::bytes(7): f.nodes.push_back(read_node(in.get_message(), 0)); break;
        case wire::bytes(9): read_import(in.get_message(), f.opset); break;
        case wire::bytes(10): f.domain = read_domain(in); break;
        case wire::bytes(11): f.defaults.push_back(read_attribute(in.get_message(), 0)); break;
        case wire::bytes(13): f.overload = in.get_string(); break;
        default: in.skip();
      }
    }
    if (f.name.empty()) reject("it is garbled: a function has no name");
    return f;
  }

  proto::graph read_graph(wire::message in, int depth) {
    if (depth > deepest_nesting) reject("its graphs nest more than {} deep", deepest_nesting);
    proto::graph g;
    while (in.next()) {
      budget_.spend();
      switch (in.tag_and_type()) {
        case wire::bytes(1): g.nodes.push_back(read_node(in.get_message(), depth)); break;
        case wire::bytes(2): g.name = in.get_string(); break;
        case wire::bytes(5):
          g.initializers.push_back(read_initializer(in.get_message(), depth));
          break;
        case wire::bytes(10): g.description = in.get_string(); break;
        case wire::bytes(11): g.inputs.push_back(read_value_info(in.get_message())); break;
        case wire::bytes(12): g.outputs.push_back(read_value_info(in.get_message())); break;
        case wire::bytes(15):
          g.initializers.push_back(read_sparse_initializer(in.get_message(), depth));
          break;
        default: in.skip();
      }
    }
    return g;
  }

  proto::tensor read_tensor(const wire::message& in, bool is_replaceable = false) {
    constexpr std::size_t parts_in_a_tensor = 4;
    budget_.spend(parts_in_a_tensor);
    return tensor_reader::read(in, files_, is_replaceable);
  }

  /// A node may keep one element, as ConstantOfShape does, for longer than the file lives.
  std::shared_ptr<const proto::tensor> read_attribute_tensor(const wire::message& in) {
    proto::tensor x = read_tensor(in);
    if (x.data && x.data->shape().count() == 1) x.data = owned_copy(*x.data);
    return std::make_shared<proto::tensor>(std::move(x));
  }

  proto::tensor read_initializer(const wire::message& in, int depth) {
    proto::tensor x = read_tensor(in, depth == 0);
    if (x.name.empty()) reject("it is garbled: an initializer has no name");
    return x;
  }

  proto::tensor read_sparse_initializer(const wire::message& in, int depth) {
    const auto sparse = read_sparse(in);
    const proto::tensor& values = sparse->values;
    if (values.name.empty()) reject("it is garbled: an initializer has no name");
    const auto given =
        depth == 0 ? files_.replacement(values.name, values.type, sparse->shape) : std::nullopt;
    return {values.name, values.type, given, given ? nullptr : sparse};
  }

  std::shared_ptr<const proto::sparse_tensor> read_sparse(wire::message in) {
    proto::sparse_tensor sparse;
    dims extents;
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::bytes(1): sparse.values = read_tensor(in.get_message()); break;
        case wire::bytes(2): sparse.indices = read_tensor(in.get_message()); break;
        case wire::integer(3):
        case wire::bytes(3):
          wire::for_each_integer(in, [&](std::int64_t extent) { extents.push_back(extent); });
          break;
        default: in.skip();
      }
    }
    for (proto::tensor* part : {&sparse.values, &sparse.indices}) {
      if (!part->data) {
        reject("sparse tensor {} has elements of {}", in_quotes(sparse.values.name),
               part->type.name());
      }
      part->data = owned_copy(*part->data);
    }
    sparse.shape = extents;
    return std::make_shared<proto::sparse_tensor>(std::move(sparse));
  }

  proto::node read_node(wire::message in, int depth) {
    proto::node n;
    while (in.next()) {
      budget_.spend();
      switch (in.tag_and_type()) {
        case wire::bytes(1): n.inputs.push_back(in.get_string()); break;
        case wire::bytes(2): n.outputs.push_back(in.get_string()); break;
        case wire::bytes(3): n.name = in.get_string(); break;
        case wire::bytes(4): n.type = in.get_string(); break;
        case wire::bytes(5): n.attributes.push_back(read_attribute(in.get_message(), depth)); break;
        case wire::bytes(7): n.domain = read_domain(in); break;
        case wire::bytes(8): n.overload = in.get_string(); break;
        default: in.skip();
      }
    }
    if (n.type.empty()) reject("it is garbled: node {} has no operator", in_quotes(n.name));
    return n;
  }

  proto::attribute_ptr read_attribute(wire::message in, int depth) {
    proto::attribute a;
    std::int64_t kind = 0;
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::bytes(1): a.name = in.get_string(); break;
        case wire::real(2):
        case wire::real(7): a.reals.push_back(in.get_float()); break;
        case wire::bytes(7):
          for (const float value : in.get_packed_float()) a.reals.push_back(value);
          break;
        case wire::integer(3):
        case wire::integer(8):
        case wire::bytes(8):
          wire::for_each_integer(in, [&](std::int64_t value) { a.integers.push_back(value); });
          break;
        case wire::bytes(4):
        case wire::bytes(9):
          budget_.spend();
          a.strings.push_back(in.get_string());
          break;
        case wire::bytes(5): a.tensor = read_attribute_tensor(in.get_message()); break;
        case wire::bytes(6):
          a.graph = std::make_shared<proto::graph>(read_graph(in.get_message(), depth + 1));
          break;
        case wire::integer(20): kind = in.get_int64(); break;
        case wire::bytes(21): a.refers_to = in.get_string(); break;
        case wire::bytes(22): a.sparse = read_sparse(in.get_message()); break;
        default: in.skip();
      }
    }
    if (a.name.empty()) reject("it is garbled: an attribute has no name");
    // Some writers leave out a single value that is zero or empty.
    if (kind == 1) a.reals.resize(1);
    if (kind == 2) a.integers.resize(1);
    if (kind == 3) a.strings.resize(1);
    return std::make_shared<proto::attribute>(std::move(a));
  }

  onnx::value_info read_value_info(wire::message in) {
    onnx::value_info info{.type = "undefined"};
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::bytes(1): info.name = in.get_string(); break;
        case wire::bytes(2): read_type(in.get_message(), info); break;
        default: in.skip();
      }
    }
    if (info.name.empty()) reject("it is garbled: an input or an output has no name");
    return info;
  }

  /// An optional may hold a sequence, and either may hold a tensor.
  void read_type(wire::message in, onnx::value_info& info) {
    const auto read_held = [&](bool& is_it, bool may_be, const std::string& name) {
      wire::message fields = in.get_message();
      if (may_be && fields.next(1, wire::pbf_wire_type::length_delimited)) {
        is_it = true;
        read_type(fields.get_message(), info);
      }
      info.type = name + info.type;
    };
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::bytes(1): return read_tensor_type(in.get_message(), info);
        case wire::bytes(4): return read_held(info.is_sequence, !info.is_sequence, "sequence of ");
        case wire::bytes(9): return read_held(info.is_optional, info.is_tensor(), "optional ");
        case wire::bytes(5): info.type = "map"; return;
        case wire::bytes(8): info.type = "sparse tensor"; return;
        default: in.skip();
      }
    }
  }

  void read_tensor_type(wire::message in, onnx::value_info& info) {
    proto::element_type type;
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::integer(1): type = {in.get_int64()}; break;
        case wire::bytes(2): info.shape = read_shape(in.get_message()); break;
        default: in.skip();
      }
    }
    info.dtype = type.ours();
    info.type = type.name();
  }

  std::vector<onnx::dimension> read_shape(wire::message in) {
    std::vector<onnx::dimension> axes;
    while (in.next(1, wire::pbf_wire_type::length_delimited)) {
      budget_.spend();
      onnx::dimension& axis = axes.emplace_back();
      for (wire::message fields = in.get_message(); fields.next();) {
        switch (fields.tag_and_type()) {
          case wire::integer(1): axis.extent = fields.get_int64(); break;
          case wire::bytes(2): axis.name = fields.get_string(); break;
          default: fields.skip();
        }
      }
      if (axis.extent < 0) axis.extent.reset();  // Paddle writes -1 for an open extent.
    }
    return axes;
  }

  model_files& files_;
  part_budget budget_;
};

}  // namespace samebits::detail::importer
