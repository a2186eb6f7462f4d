#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/onnx/run/first_difference.hpp"
#include "samebits/onnx/session.hpp"
#include "samebits/support/paths.hpp"

namespace samebits {
namespace detail::importer {

/// f(), with `who` in front of its errors. Parameters are converted in the default environment.
template <class F>
auto on_behalf_of(const std::string& who, F f) {
  const default_float_environment environment;
  try {
    return f();
  } catch (const error& fault) {
    fail(who, "{}", fault.what());
  } catch (const std::bad_alloc&) {
    fail(who, "the host has run out of memory");
  }
}

inline std::shared_ptr<loaded_model> load(const backend& on, model_files& files,
                                          const onnx::session_options& options) {
  if (options.precision > fixed16)
    reject("{} is no precision", static_cast<int>(options.precision));
  for (const auto& [name, x] : options.initializers) {
    const array& given = x.untyped();
    if (given.on_device())
      reject("the replacement for {} is on a device; download() it", in_quotes(name));
    files.replace(name, given.layout.is_dense() ? given : cpu().upload_untyped(given));
  }
  return std::make_shared<loaded_model>(on, files, options.precision);
}

}  // namespace detail::importer

namespace onnx {

SAMEBITS_INLINE model_info inspect(const std::filesystem::path& file) {
  using namespace detail::importer;
  return on_behalf_of("onnx: " + detail::utf8_of(file), [&] {
    model_files files(file);
    return read_and_link(files).info;
  });
}

SAMEBITS_INLINE session::session(const backend& on, const std::filesystem::path& file,
                                 const session_options& options) {
  using namespace detail::importer;
  model_ = on_behalf_of("onnx: " + detail::utf8_of(file), [&] {
    model_files files(file);
    return load(on, files, options);
  });
}

SAMEBITS_INLINE session session::from_bytes(const backend& on, std::string_view bytes,
                                            const std::optional<std::filesystem::path>& folder,
                                            const session_options& options) {
  using namespace detail::importer;
  session made;
  made.model_ = on_behalf_of("onnx: the model", [&] {
    model_files files(bytes, folder);
    return load(on, files, options);
  });
  return made;
}

SAMEBITS_INLINE detail::importer::loaded_model& session::live() const {
  if (!model_) detail::fail_moved_from("session");
  return *model_;
}

SAMEBITS_INLINE const model_info& session::info() const { return live().info(); }

SAMEBITS_INLINE std::int64_t session::plans_made() const { return live().traces_made(); }

SAMEBITS_INLINE named_values session::run_values(const named_values& inputs,
                                                 const run_options& options) const {
  detail::importer::run_state state{options};
  std::vector<value> results =
      detail::importer::on_behalf_of("onnx", [&] { return live().run(inputs, state); });
  named_values outputs;
  for (std::size_t i = 0; i < results.size(); ++i)
    outputs.emplace(info().outputs[i].name, std::move(results[i]));
  return outputs;
}

SAMEBITS_INLINE named_tensors session::run(const named_values& inputs,
                                           const run_options& options) const {
  named_tensors outputs;
  for (const auto& [name, y] : run_values(inputs, options)) {
    if (!std::holds_alternative<any_tensor>(y)) {
      detail::fail("onnx", "output {} is not a tensor; run_values() gives any output",
                   detail::importer::in_quotes(name));
    }
    outputs.emplace(name, std::get<any_tensor>(y));
  }
  return outputs;
}

SAMEBITS_INLINE std::vector<kernel_time> session::profile(const named_values& inputs,
                                                          const run_options& options) const {
  using namespace detail::importer;
  std::vector<detail::kernel_timing> timings;
  run_state state{.options = options, .timings = &timings};
  on_behalf_of("onnx", [&] { return live().run(inputs, state); });
  std::vector<kernel_time> lines;
  for (const detail::kernel_timing& timing : timings) {
    lines.push_back({{}, timing.result, timing.seconds});
    for (const std::uint32_t number : timing.origins)
      lines.back().nodes.push_back(live().node_name(number));
  }
  return lines;
}

SAMEBITS_INLINE verification session::verify(const session& reference, const named_values& inputs,
                                             const run_options& options) const {
  using namespace detail::importer;
  return on_behalf_of("onnx", [&] {
    if (reference.info().operators != info().operators ||
        reference.info().outputs.size() != info().outputs.size())
      reject("the reference has another model");
    if (reference.live().precision() != live().precision())
      reject("the reference has another precision");
    return difference_finder(live(), reference.live(), inputs, options).run();
  });
}

}  // namespace onnx
}  // namespace samebits
