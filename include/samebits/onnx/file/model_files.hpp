#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "samebits/core/mapped_file.hpp"
#include "samebits/onnx/file/proto.hpp"
#include "samebits/support/paths.hpp"

namespace samebits::detail::importer {

/// The bytes of a model and of its external data. What is read from them may point into them.
class model_files {
 public:
  /// The folder is that of `path` as it is given, even if the file is a link to another.
  explicit model_files(const std::filesystem::path& path)
      : folder_(path.parent_path()),
        model_(mapped(path)),
        real_folder_(resolved(path).parent_path()) {}

  /// Without a folder there can be no external data.
  model_files(std::string_view bytes, std::optional<std::filesystem::path> folder)
      : folder_(std::move(folder)), model_(bytes) {}

  std::string_view model() const { return model_; }

  /// All of the file that a tensor names as its location.
  std::string_view external(const std::string& location) {
    const std::filesystem::path relative = path_of(location);
    if (location.empty() || location.find('\0') != std::string::npos || relative.has_root_path() ||
        std::count(relative.begin(), relative.end(), "..") > 0) {
      reject("its external data is at {}, which is not within the model's folder",
             in_quotes(location));
    }
    if (!folder_) {
      reject("its data is in the file {}, but the model was given as bytes, with no folder",
             in_quotes(location));
    }
    try {
      const std::filesystem::path file = resolved("." / *folder_ / relative);
      // A model hub's cache keeps the bytes of all files in one folder, and links to them.
      if (!is_within(file, resolved("." / *folder_)) && !is_within(file, real_folder_))
        throw error("a link leads out of the model's folder; copy the file there");
      return mapped(file);
    } catch (const error& fault) {
      reject("its external data {} cannot be read: {}", in_quotes(utf8_of(*folder_ / relative)),
             fault.what());
    }
  }

  /// Lets a dense host tensor take the place of the main graph's initializer of this name.
  void replace(const std::string& name, const array& values) { replacements_[name] = {values}; }

  /// That tensor, if there is one. It must be like the initializer.
  std::optional<array> replacement(const std::string& name, proto::element_type type,
                                   const dims& extents) {
    const auto found = replacements_.find(name);
    if (found == replacements_.end()) return std::nullopt;
    const array& given = found->second.values;
    if (type.ours() != any_dtype(given.type) || given.shape() != extents) {
      reject("it is {} of shape {}, but its replacement is {} of shape {}", type.name(),
             extents.str(), facts(given.type).name, given.shape().str());
    }
    found->second.is_used = true;
    return given;
  }

  void require_all_replaced() const {
    for (const auto& [name, given] : replacements_) {
      if (!given.is_used) reject("it has no initializer {} to replace", in_quotes(name));
    }
  }

  void page_out() const {
    for (const auto& [path, file] : files_) file.page_out();
  }

 private:
  struct given_tensor {
    array values;
    bool is_used = false;
  };

  /// With no links. Its error has the cause alone.
  static std::filesystem::path resolved(const std::filesystem::path& path) {
    std::error_code fault;
    std::filesystem::path found = os::resolved(path, fault);
    if (fault) throw error(fault.message());
    return found;
  }

  static bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
    return !folder.empty() && file.native().starts_with((folder / "").native());
  }

  std::string_view mapped(const std::filesystem::path& path) {
    return files_.try_emplace(path, path).first->second.bytes();
  }

  std::map<std::filesystem::path, mapped_file> files_;
  std::optional<std::filesystem::path> folder_;
  std::string_view model_;
  std::filesystem::path real_folder_;  // where the model's own bytes are
  std::map<std::string, given_tensor> replacements_;
};

}  // namespace samebits::detail::importer
