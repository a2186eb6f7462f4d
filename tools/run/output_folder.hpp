#pragma once

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "samebits/npy.hpp"
#include "samebits/onnx.hpp"
#include "samebits/support/paths.hpp"
#include "samebits/support/system.hpp"

namespace samebits::run {

namespace fs = std::filesystem;

/// Tensors by the names of their files: 0.npy, 1.npy and so on, or for a sequence 1_0.npy, 1_1.npy.
using output_files = std::map<std::string, any_tensor>;

class output_folder {
 public:
  /// It throws unless those outputs can be written there, with no loss of any of `inputs` and no
  /// older result left beside them. So no long run is lost to that, as far as can be known before.
  output_folder(fs::path folder, const std::vector<onnx::value_info>& outputs,
                const std::vector<fs::path>& inputs)
      : folder_(std::move(folder)), count_(outputs.size()) {
    for (const onnx::value_info& y : outputs) are_tensors_.push_back(y.dtype && !y.is_sequence);
    fs::path nearest = fs::absolute(folder_);
    std::error_code ignored;
    while (!fs::exists(nearest, ignored)) nearest = nearest.parent_path();
    if (!fs::is_directory(nearest)) refuse(nearest, "is not a folder");
    if (!detail::os::is_writable(nearest)) refuse(nearest, "cannot be written");
    const std::map<fs::path, std::size_t> results = older_results();
    for (const auto& [file, number] : results) {
      if (number >= count_) continue;
      if (fs::is_directory(file) || !detail::os::is_writable(file))
        refuse(file, "cannot be written");
      for (const fs::path& input : inputs) {
        if (fs::equivalent(input, file, ignored))
          refuse(file, "is an input, and would be replaced; choose another folder");
      }
    }
    for (const auto& [file, number] : results) {
      if (number >= count_) refuse_as_stale(file);
    }
  }

  /// No file is replaced until all are written. NumPy has no bfloat16, so that becomes float.
  void write(const output_files& outputs) const {
    for (const auto& [file, number] : older_results()) {
      if (!outputs.contains(detail::utf8_of(file.filename()))) refuse_as_stale(file);
    }
    fs::create_directories(folder_);
    const auto draft = [&](const std::string& name) {
      return folder_ / format(".{}.{}.part", name, detail::os::process_id());
    };
    try {
      for (const auto& [name, y] : outputs) {
        const bool widens = y.dtype() == any_dtype::of<bfloat16>();
        detail::npy::save(draft(name), (widens ? cpu().eval(cast<float>(y)) : y).untyped());
      }
      for (const auto& [name, y] : outputs) fs::rename(draft(name), folder_ / name);
    } catch (...) {
      std::error_code ignored;
      for (const auto& [name, y] : outputs) fs::remove(draft(name), ignored);
      throw;
    }
  }

 private:
  [[noreturn]] static void refuse(const fs::path& path, const char* why) {
    detail::fail("--out", "{} {}", detail::utf8_of(path), why);
  }

  [[noreturn]] static void refuse_as_stale(const fs::path& path) {
    refuse(path, "would pass for a result of this model; remove it, or choose another folder");
  }

  /// The files that are named like results, each with the number of its output.
  std::map<fs::path, std::size_t> older_results() const {
    std::map<fs::path, std::size_t> found;
    std::error_code ignored;
    for (const fs::directory_entry& other : fs::directory_iterator(folder_, ignored)) {
      const std::string name = detail::utf8_of(other.path().filename());
      char* rest = nullptr;
      const std::size_t number = std::strtoul(name.c_str(), &rest, 10);
      const std::size_t item = *rest == '_' ? std::strtoul(rest + 1, nullptr, 10) : 0;
      if (name == format("{}.npy", number) ||
          (has_items(number) && name == format("{}_{}.npy", number, item)))
        found.emplace(other.path(), number);
    }
    return found;
  }

  bool has_items(std::size_t output) const { return output < count_ && !are_tensors_[output]; }

  fs::path folder_;
  std::size_t count_;
  std::vector<bool> are_tensors_;
};

}  // namespace samebits::run
