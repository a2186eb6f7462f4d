#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/onnx/file/mapped_file.hpp"
#include "samebits/onnx/file/proto.hpp"

namespace samebits::detail::importer {

/// The bytes of a model and of its external data. What is read from them may point into them.
class model_files {
 public:
  /// Links are not resolved, since a model hub's cache keeps each file's bytes in another folder.
  explicit model_files(const std::filesystem::path& path)
      : folder_(path.parent_path()), model_(mapped(path)) {}

  /// Without a folder there can be no external data.
  model_files(std::string_view bytes, std::optional<std::filesystem::path> folder)
      : folder_(std::move(folder)), model_(bytes) {}

  std::string_view model() const { return model_; }

  /// All of the file that a tensor names as its location.
  std::string_view external(const std::string& location) {
    const std::filesystem::path relative(location);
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
      return mapped(*folder_ / relative);
    } catch (const error& fault) {
      reject("its external data {} cannot be read: {}", in_quotes((*folder_ / relative).string()),
             fault.what());
    }
  }

  void page_out() const {
    for (const auto& [path, file] : files_) file.page_out();
  }

 private:
  std::string_view mapped(const std::filesystem::path& path) {
    return files_.try_emplace(path, path).first->second.bytes();
  }

  std::map<std::filesystem::path, mapped_file> files_;
  std::optional<std::filesystem::path> folder_;
  std::string_view model_;
};

}  // namespace samebits::detail::importer
