#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "samebits/core/mapped_file.hpp"
#include "samebits/llm/files/gguf.hpp"
#include "samebits/llm/files/safetensors.hpp"
#include "samebits/support/paths.hpp"

namespace samebits::detail::decoder {

/// All the files of a model, mapped: a GGUF file and its other parts, or a Hugging Face folder.
class checkpoint {
 public:
  explicit checkpoint(const std::filesystem::path& path) {
    if (std::error_code fault; std::filesystem::is_directory(path, fault)) {
      read_folder(path);
    } else if (is_there(path) && path.extension() == ".safetensors") {
      read_folder(path.parent_path(), utf8_of(path.filename()));
    } else if (is_there(path) && path.filename() == "config.json") {
      read_folder(path.parent_path());
    } else {
      read_gguf(path);
    }
  }

  bool is_gguf = false;
  json config;                       ///< A GGUF's metadata, or config.json.
  json generation = json::object();  ///< generation_config.json.
  stored_tensors tensors;
  std::vector<std::filesystem::path> paths;

  /// Gives back the memory of what has been read so far.
  void page_out() const {
    for (const mapped_file& file : files_) file.page_out();
  }

 private:
  static bool is_there(const std::filesystem::path& path) {
    std::error_code fault;
    return std::filesystem::exists(path, fault);
  }

  /// read(its bytes). An error names the file, if that is not the one that the user has named.
  template <class Read>
  auto open(const std::filesystem::path& path, bool is_named, Read read) {
    try {
      const std::string_view bytes = files_.emplace_back(path).bytes();
      paths.push_back(path);
      if (bytes.starts_with("version https://git-lfs"))
        refuse_file("it is only a pointer of Git LFS; run git lfs pull");
      return read(bytes);
    } catch (const error& fault) {
      if (is_named) throw;
      refuse_file("{}: {}", in_quotes(utf8_of(path.filename())), fault.what());
    }
  }

  void add(stored_tensors more) {
    tensors.merge(more);
    if (!more.empty()) refuse_file("tensor {} stands in two files", in_quotes(more.begin()->first));
  }

  /// Any part stands for them all. The first has the settings.
  void read_gguf(const std::filesystem::path& path) {
    is_gguf = true;
    const auto read = [](std::string_view bytes) { return gguf_reader(bytes).read(); };
    file_contents named = open(path, true, read);
    const std::int64_t parts = settings(named.metadata).count("split.count", 1, 0);
    if (parts <= 1) {
      config = std::move(named.metadata);
      return add(std::move(named.tensors));
    }
    const auto ending = [&](std::int64_t part) {
      const auto digits = [](std::int64_t n) { return format("{}", 100000 + n).substr(1); };
      return format("-{}-of-{}.gguf", digits(part + 1), digits(parts));
    };
    std::string stem = utf8_of(path);
    const std::string own = ending(settings(named.metadata).count("split.no", {}, 0));
    if (!stem.ends_with(own))
      refuse_file("it is one of {} parts, so its name must end in {}", parts, own);
    stem.resize(stem.size() - own.size());
    paths.clear();
    files_.clear();
    for (std::int64_t part = 0; part < parts; ++part) {
      file_contents next = open(path_of(stem + ending(part)), false, read);
      if (settings(next.metadata).count("split.no", -1, 0) != part)
        refuse_file("the file that ends in {} is not that part", ending(part));
      if (part == 0) config = std::move(next.metadata);
      add(std::move(next.tensors));
    }
  }

  json read_json(const std::filesystem::path& path) {
    return open(path, false, [](std::string_view text) { return parse_object("it", text); });
  }

  std::set<std::string> read_index(const std::filesystem::path& path) {
    const json index = read_json(path);
    const json& places = settings(index).object("weight_map");
    std::set<std::string> shards;
    for (const auto& entry : places.items()) {
      const std::string& shard = *shards.insert(settings(places).text(entry.key())).first;
      if (shard.find_first_of(std::string_view("/\\\0", 3)) != shard.npos)
        refuse_file("the shard {} lies outside the folder", in_quotes(shard));
    }
    return shards;
  }

  /// The file of `weights` is all of them, unless it is one of the index's shards.
  void read_folder(const std::filesystem::path& folder,
                   const std::string& weights = "model.safetensors") {
    if (!is_there(folder / "config.json"))
      refuse_file("the folder has no config.json; if it has a GGUF file, name that");
    config = read_json(folder / "config.json");
    if (is_there(folder / "generation_config.json"))
      generation = read_json(folder / "generation_config.json");
    const std::filesystem::path index = folder / "model.safetensors.index.json";
    std::set<std::string> shards = is_there(index) ? read_index(index) : std::set<std::string>();
    if (is_there(folder / path_of(weights)) && !shards.contains(weights)) shards = {weights};
    if (shards.empty())
      refuse_file(
          "the folder has neither model.safetensors nor a model.safetensors.index.json that lists "
          "its shards; PyTorch's .bin files are not read");
    for (const std::string& shard : shards)
      add(open(folder / path_of(shard), false, read_safetensors));
  }

  std::deque<mapped_file> files_;
};

}  // namespace samebits::detail::decoder
