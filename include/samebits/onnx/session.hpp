#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/onnx/model_info.hpp"
#include "samebits/onnx/options.hpp"
#include "samebits/oracle/verification.hpp"

namespace samebits {

namespace detail::importer {
class loaded_model;
}  // namespace detail::importer

namespace onnx {

/// One line of a profile.
struct kernel_time {
  std::vector<std::string> nodes;  ///< Those that the kernel computes, as in `Conv node "first"`.
  samebits::shape shape;           ///< Of its result.
  double seconds;
};

/// Reads what a model declares, and whether samebits can run it. It loads no weights.
SAMEBITS_INLINE model_info inspect(const std::filesystem::path& file);

/// A model on a backend, of which it keeps a copy. Its own copies share the weights and the plans,
/// and any thread may run them.
class session {
 public:
  /// It throws if the model cannot run, with every cause. The files are not needed afterwards.
  SAMEBITS_INLINE session(const backend& on, const std::filesystem::path& file,
                          const session_options& options = {});

  /// The same for the contents of a file. `folder` is where its external data is.
  SAMEBITS_INLINE static session from_bytes(const backend& on, std::string_view bytes,
                                            const std::optional<std::filesystem::path>& folder = {},
                                            const session_options& options = {});

  SAMEBITS_INLINE const model_info& info() const;

  /// Gives every output, as a new row-major tensor of the backend. Inputs that are in host memory
  /// are uploaded, and those with defaults may be left out.
  SAMEBITS_INLINE named_tensors run(const named_values& inputs,
                                    const run_options& options = {}) const;

  /// The same for a model whose outputs may be sequences, or optionals that are empty.
  SAMEBITS_INLINE named_values run_values(const named_values& inputs,
                                          const run_options& options = {}) const;

  /// Runs the model, and times its kernels in their order.
  SAMEBITS_INLINE std::vector<kernel_time> profile(const named_values& inputs,
                                                   const run_options& options = {}) const;

  /// Compares the outputs with those of the same model on a backend of the host, usually the
  /// oracle. If they differ, it names the first node that does.
  SAMEBITS_INLINE verification verify(const session& reference, const named_values& inputs,
                                      const run_options& options = {}) const;

  /// How many times it has planned a part of the model. A shape seen before adds none.
  SAMEBITS_INLINE std::int64_t plans_made() const;

 private:
  session() = default;

  SAMEBITS_INLINE detail::importer::loaded_model& live() const;

  std::shared_ptr<detail::importer::loaded_model> model_;
};

}  // namespace onnx
}  // namespace samebits

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/onnx/session_impl.hpp"
#endif
