#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../options.hpp"
#include "samebits/core/policies.hpp"
#include "samebits/support/paths.hpp"

namespace samebits::run {

inline constexpr std::string_view usage =
    R"(usage: samebits-run MODEL.onnx [[NAME=]FILE...] [OPTION...]
Runs an ONNX model, and prints the name, dtype, shape and digest of each output. The digests are
the same on every device. A FILE is an .npy, an .npz or an ONNX tensor's .pb. An array with no name
goes to the first input that has none, and inputs that are left over get seeded values. A sequence
gets an item each time that it is named.

  --device NAME   cpu, oracle, or a part of an OpenCL device's name; by default SAMEBITS_DEVICE,
                  or else the best device
  --out DIR       write the outputs there as 0.npy, 1.npy and so on, in the model's order, and
                  the items of a sequence as 1_0.npy, 1_1.npy and so on
  --seed N        of the seeded inputs and of the model's random nodes; by default 0
  --dim NAME=N    the extent of a named axis of the seeded inputs, or with ?=N of all dynamic ones
  --precision P   full, or fixed16 for products with weights: quicker, and with other bits
  --info          list the inputs, outputs and operators, and run nothing
  --verify        compare with the oracle, and name the first node that differs
  --profile       time each kernel, and a whole run

Built kernels are kept in SAMEBITS_CACHE_DIR, or else in the user's cache directory.
The exit status is 1 if --verify finds a difference, and 2 after an error.
)";

struct settings {
  std::filesystem::path model;
  std::vector<std::string> files;  ///< As they were given, with or without a name.
  std::optional<std::string> device;
  std::optional<std::filesystem::path> out;
  std::uint64_t seed = 0;
  std::map<std::string, std::int64_t> extents;
  samebits::precision precision = samebits::precision::full;
  bool help = false;
  bool info = false;
  bool verify = false;
  bool profile = false;
};

inline std::uint64_t whole_number(std::string_view option, std::string_view text) {
  std::uint64_t value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || stop != text.data() + text.size())
    detail::fail(option, "\"{}\" is not a whole number from 0 up", text);
  return value;
}

inline settings read_settings(const std::vector<std::string>& arguments) {
  settings result;
  for (tools::option_reader words(arguments); words.next();) {
    const std::string argument = words.argument();
    const std::string option = words.option();
    const auto value = [&] {
      std::string text = words.value();
      if (text.empty()) tools::option_reader::refuse_missing_value(option);
      return text;
    };
    if (!argument.starts_with('-') && result.model.empty()) {
      result.model = detail::path_of(argument);
    } else if (!argument.starts_with('-')) {
      result.files.push_back(argument);
    } else if (option == "--device") {
      result.device = value();
    } else if (option == "--out") {
      result.out = detail::path_of(value());
    } else if (option == "--seed") {
      result.seed = whole_number(option, value());
    } else if (option == "--precision") {
      result.precision = detail::precision_named(option, value());
    } else if (option == "--dim") {
      const std::string given = value();
      const std::size_t equals = given.rfind('=');
      if (equals == std::string::npos) detail::fail(option, "\"{}\" is not NAME=N", given);
      result.extents[given.substr(0, equals)] =
          static_cast<std::int64_t>(whole_number(option, given.substr(equals + 1)));
    } else if (argument == "--help" || argument == "-h") {
      result.help = true;
    } else if (argument == "--info") {
      result.info = true;
    } else if (argument == "--verify") {
      result.verify = true;
    } else if (argument == "--profile") {
      result.profile = true;
    } else {
      detail::fail(argument, "there is no such option; see --help");
    }
  }
  if (result.model.empty() && !result.help) throw error("name a model; see --help");
  return result;
}

}  // namespace samebits::run
