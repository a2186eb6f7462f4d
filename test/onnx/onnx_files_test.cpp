// The forms that a model's files may take, and the faults that they may have.
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "harness/scratch_directory.hpp"
#include "harness/seeds.hpp"
#include "onnx/builder.hpp"

using namespace test;
using namespace test::onnx;

namespace {

namespace fs = std::filesystem;

void write(const fs::path& path, const bytes& contents) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
}

/// A model that gives its one initializer, "w".
bytes giving(const bytes& tensor) { return model(field(5, tensor) + output("w")); }

void check_gives(const bytes& file, const sb::any_tensor& wanted) {
  check_outputs(cpu(), load(file).run({}), {{"w", wanted}});
}

void check_refused(const bytes& file, const std::string& cause) {
  CHECK_THROWS_AS(load(file), sb::error);
  CHECK_THROWS_WITH(load(file), mentions(cause));
}

bytes external(const std::string& location, const std::string& offset = "4") {
  const auto entry = [](const bytes& key, const bytes& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return giving(tensor_header("w", f32, {2}) + integer_field(14, 1) + entry("location", location) +
                entry("offset", offset));
}

TEST_CASE("elements may be raw, or listed in their type's field, packed or not") {
  const auto reals = tensor<float>({1.5F, -2});
  check_gives(giving(tensor_header("w", f32, {2}) + field(4, raw(reals))), reals);
  check_gives(giving(tensor_header("w", f32, {2}) + float_field(4, 1.5F) + float_field(4, -2)),
              reals);
  check_gives(giving(tensor_header("w", f64, {}) + field(10, raw(scalar(0.1)))), scalar(0.1));
  const auto listed = [](std::uint32_t number, const sb::any_tensor& x, s64 bits) {
    check_gives(giving(tensor_header("w", type_of(x.dtype()), {}) + integer_field(number, bits)),
                x);
  };
  listed(5, scalar<s8>(-3), -3);
  listed(5, scalar<u16>(65535), 65535);
  listed(5, scalar(true), 1);
  listed(5, scalar(sb::half(1)), 0x3c00);
  listed(5, scalar(sb::bfloat16(1)), 0x3f80);
  listed(7, scalar<s64>(-(s64{1} << 40)), -(s64{1} << 40));
  listed(11, scalar<u32>(1U << 31U), s64{1} << 31);
  listed(11, scalar<u64>(~u64{0}), -1);
}

TEST_CASE("a sparse initializer has positions or coordinates") {
  for (const auto& indices : {tensor<s64>({1, 5}), tensor<s64>({0, 1, 1, 2}, {2, 2})}) {
    const bytes sparse = field(1, tensor_proto("w", tensor<float>({7, 8}))) +
                         field(2, tensor_proto("", indices)) + integer_field(3, 2) +
                         integer_field(3, 3);
    const auto dense = tensor<float>({0, 7, 0, 0, 0, 8}, {2, 3});
    check_gives(model(field(15, sparse) + output("w")), dense);
    check_gives(model(input("w", f32) + field(15, sparse) + output("w")), dense);
  }
}

TEST_CASE("of an initializer that is listed twice, the last counts") {
  check_gives(model(weight("w", scalar(1.F)) + weight("w", scalar(2.F)) + output("w")),
              scalar(2.F));
}

TEST_CASE("large weights arrive whole, packed or not, and their file may then change") {
  const scratch_directory folder;
  const auto w = oracle().eval(sb::random_uniform({70, 64, 9, 9}, 1));
  const auto m = oracle().eval(sb::cast<s8>(sb::random_bits({1100, 1000}, 2)));
  for (const sb::backend* on : backends()) {
    write(folder.path / "m.onnx",
          model(input("x", f32) + input("q", 2) + weight("w", w) + weight("m", m) +
                weight("plain", w) + node("Conv", {"x", "w"}, {"unused"}) +
                node("MatMulInteger", {"q", "m"}, {"idle"}) + output("w") + output("m") +
                output("plain")));
    const sb::onnx::session net(*on, folder.path / "m.onnx");
    write(folder.path / "m.onnx", "");
    check_outputs(*on, net.run({{"x", w}, {"q", cpu().empty<u8>({1100})}}),
                  {{"w", w}, {"m", m}, {"plain", w}});
  }
}

TEST_CASE("external data is found beside the model, also through a hub's links") {
  const scratch_directory hub;
  write(hub.path / "blobs/1", external("parts/weights..bin"));
  write(hub.path / "blobs/2", raw(tensor<float>({1, 2, 3})));
  fs::create_directories(hub.path / "snapshot/parts");
  fs::create_symlink("../blobs/1", hub.path / "snapshot/model.onnx");
  fs::create_symlink("../../blobs/2", hub.path / "snapshot/parts/weights..bin");
  const sb::onnx::named_tensors wanted{{"w", tensor<float>({2, 3})}};
  check_outputs(cpu(), sb::onnx::session(cpu(), hub.path / "snapshot/model.onnx").run({}), wanted);
  check_outputs(cpu(),
                sb::onnx::session::from_bytes(cpu(), external("2"), hub.path / "blobs").run({}),
                wanted);
}

TEST_CASE("external data that is elsewhere, missing or short is refused") {
  const scratch_directory folder;
  write(folder.path / "data", raw(tensor<float>({1, 2, 3})));
  REQUIRE(mkfifo((folder.path / "pipe").c_str(), 0600) == 0);
  const auto refused = [&](const bytes& file, const std::string& cause) {
    CHECK_THROWS_WITH(sb::onnx::session::from_bytes(cpu(), file, folder.path), mentions(cause));
  };
  const std::string outside = "which is not within the model's folder";
  refused(external(folder.path / "data"), outside);
  refused(external(".." / folder.path.filename() / "data"), outside);
  refused(external(std::string("data\0x", 6)), outside);
  refused(external("absent"), "absent\" cannot be read: No such file");
  refused(external("pipe"), "not a regular file");
  refused(external("data", "8"), "that file is cut short at 12 bytes");
  refused(external("data", "18446744073709551615"), "cut short");
  refused(external("data", "-4"), "not a number of bytes");
  check_refused(external("data"), "the model was given as bytes");
}

TEST_CASE("a link does not lead external data out of the model's folder") {
  const scratch_directory home;
  write(home.path / "private", raw(tensor<float>({1, 2, 3})));
  write(home.path / "model-too/private", raw(tensor<float>({1, 2, 3})));
  fs::create_directories(home.path / "model");
  fs::create_directory_symlink("..", home.path / "model/data");
  fs::create_symlink(home.path / "private", home.path / "model/weights");
  for (const char* location : {"data/private", "weights", "data/model-too/private"}) {
    write(home.path / "model/m.onnx", external(location));
    CHECK_THROWS_WITH(sb::onnx::session(cpu(), home.path / "model/m.onnx"),
                      mentions("a link leads out of the model's folder"));
    CHECK_THROWS_WITH(sb::onnx::session::from_bytes(cpu(), external(location), home.path / "model"),
                      mentions("a link leads out of the model's folder"));
  }
}

TEST_CASE("a tensor whose size lies is refused before it takes memory") {
  check_refused(giving(tensor_header("w", f32, {1 << 20, 1 << 20}) + field(9, "four")),
                "tensor \"w\": its shape (1048576, 1048576) of float takes 4398046511104 bytes, "
                "but it holds 4");
  check_refused(giving(tensor_header("w", i64, {s64{1} << 40}) + integer_field(7, 1)),
                "but it holds 8");
  check_refused(giving(tensor_header("w", f32, {1}) + field(9, "too long")), "but it holds 8");
  check_refused(giving(tensor_header("w", f32, {s64{1} << 62, 4})), "too large");
  check_refused(giving(tensor_header("w", f32, {-1})), "negative extent");
  check_refused(giving(tensor_header("w", f32, list(9, 1)) + field(9, "four")), "it has 9 axes");
}

TEST_CASE("a graph that is ill-formed is refused") {
  const bytes x = input("x", f32);
  check_refused(model(x + node("Add", {"x", "b"}, {"a"}) + node("Neg", {"a"}, {"b"}) + output("b")),
                "has a cycle");
  check_refused(
      model(x + node("If", {"x"}, {"y"}, graph("then_branch", output("y"))) + output("y")),
      "has a cycle");
  check_refused(model(x + node("Neg", {"z"}, {"y"}, named("n")) + output("y")),
                "Neg node \"n\" reads \"z\", which nothing defines");
  check_refused(model(x + node("Neg", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"}) + output("y")),
                "defines the value \"y\" twice");
  check_refused(model(x), "has no outputs");
}

TEST_CASE("nesting and expansion have limits") {
  const auto nested = [](int depth) {
    bytes g = output("x");
    while (depth-- > 0) g = node("If", {"x"}, {"y"}, graph("then_branch", g)) + output("y");
    return model(input("x", boolean) + g);
  };
  check_outputs(cpu(), load(nested(64)).run({{"x", scalar(true)}}), {{"y", scalar(true)}});
  check_refused(nested(3000), "nest more than 64 deep");

  const auto calls = [](const std::string& name, const char* from, const char* to, int number) {
    return node(name, {from}, {to}, domain("own"), number);
  };
  const bytes start = model(input("x", f32) + calls("0", "x", "y", 1) + output("y"));
  check_refused(start + function("0", {"a"}, {"b"}, calls("0", "a", "b", 7)), "calls itself");
  bytes doubling = start;
  for (int level = 0; level < 40; ++level) {
    const std::string next = sb::format("{}", level + 1);
    doubling += function(sb::format("{}", level), {"a"}, {"c"},
                         calls(next, "a", "b", 7) + calls(next, "b", "c", 7));
  }
  check_refused(doubling, "more than 4000000 nodes, names and attributes");
}

TEST_CASE("a model that cannot run lists every cause as it loads") {
  const bytes file = model(
      input("x", f32) + input("words", text) + node("Foo", {"x"}, {"a"}, named("one")) +
      node("Foo", {"a"}, {"b"}, named("two")) + node("Cast", {"x"}, {"d"}, integer("to", f64)) +
      node("Neg", {"d"}, {"e"}) + node("Tan", {"e"}, {"f"}, named("wide")) +
      node("Cast", {"x"}, {"g"}, integer("to", 17) + named("narrow")) +
      node("If", {"x"}, {"y"},
           graph("else_branch", node("Bar", {}, {"z"}, domain("com.example") + named("in\x1b[2J")) +
                                    output("z"))) +
      output("y"));
  check_refused(file, "the operator Foo is missing: node \"one\", node \"two\"");
  check_refused(file, R"(the operator com.example.Bar is missing: node "in\x1b[2J")");
  check_refused(file, "Tan is for dtypes up to float, not double: node \"wide\"");
  check_refused(file, "only QuantizeLinear can make float8e4m3fn: Cast node \"narrow\"");
  check_refused(file, "string is no dtype of an input or an output: input \"words\"");

  const bytes cast = input("x", f32, names{"2"}) + node("Cast", {"x"}, {"y"}) + output("y");
  check_refused(model(cast, 5), "Cast is missing in opset 5");
  check_refused(model(cast, 1000), "opset 1000 is newer");
  check_refused(model(cast), "Cast node that gives \"y\": its attribute to is undefined");
}

TEST_CASE("a dtype that an operator lacks is found behind a Scan") {
  const bytes body = input("item", f64) + node("Neg", {"item"}, {"next"}) + output("next");
  check_refused(
      model(input("x", f64) +
            node("Scan", {"x"}, {"all"}, graph("body", body) + integer("num_scan_inputs", 1)) +
            node("Tan", {"all"}, {"y"}) + output("y")),
      "Tan is for dtypes up to float, not double");
}

TEST_CASE("other files are named for what they are") {
  check_refused("", "it is empty");
  check_refused("version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer");
  check_refused("PK\3\4....", "a zip archive");
  check_refused("<!DOCTYPE html>", "a web page");
  check_refused(std::string("\x14\0\0\0ORTM", 8), "an .ort file");
  check_refused("<\n   ir_version: 8", "one as text");
  check_refused("\xef\xbb\xbf{\"irVersion\"", "one as JSON");
  const scratch_directory folder;
  CHECK_THROWS_WITH(sb::onnx::session(cpu(), folder.path), mentions("it is a folder"));
  CHECK_THROWS_WITH(sb::onnx::inspect(folder.path / "absent.onnx"),
                    mentions("absent.onnx: No such file"));
}

TEST_CASE("a file that is cut short is an error, and one that is garbled at worst an error") {
  const bytes file = model(
      input("x", f32, names{"1", "1", "4"}) + weight("w", tensor<float>({1, 2}, {1, 1, 2})) +
      weight("to", tensor<s64>({-1})) + node("Conv", {"x", "w"}, {"c"}, integers("pads", {1, 0})) +
      node("Reshape", {"c", "to"}, {"r"}) + node("Softmax", {"r"}, {"y"}, integer("axis", 0)) +
      output("y"));
  const sb::onnx::named_tensors inputs{{"x", tensor<float>({1, 2, 3, 4}, {1, 1, 4})}};
  REQUIRE(load(file).run(inputs).at("y").size() == 4);
  for (std::size_t length = 1; length < file.size(); ++length)
    check_refused(file.substr(0, length), "cut short");
  for_each_seed(3000, [&](unsigned seed) {
    std::mt19937 random(seed);
    bytes garbled = file;
    garbled[random() % file.size()] = static_cast<char>(random());
    try {
      load(garbled).run(inputs);
    } catch (const sb::error& fault) {
      CHECK_THAT(fault.what(), mentions("onnx: "));
    }
  });
}

}  // namespace
