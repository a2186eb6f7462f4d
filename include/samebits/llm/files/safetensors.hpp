#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/llm/files/stored_tensor.hpp"

namespace samebits::detail::decoder {

/// A safetensors file is the length of its header, that header in JSON, and then the tensors.
inline stored_tensors read_safetensors(std::string_view file) {
  std::uint64_t length = 0;
  if (file.size() >= sizeof length) std::memcpy(&length, file.data(), sizeof length);
  if (file.size() < sizeof length || length > file.size() - sizeof length)
    refuse_file("it is cut short, or is no safetensors file: it has {} bytes, and its header {}",
                file.size(), length);
  const json header =
      parse_object("its header", file.substr(sizeof length, static_cast<std::size_t>(length)));
  const std::string_view data = file.substr(sizeof length + static_cast<std::size_t>(length));

  stored_tensors all;
  for (const auto& item : header.items()) {
    const std::string& name = item.key();
    if (name == "__metadata__") continue;
    const settings entry(item.value());
    const auto numbers = [&](const char* key) {
      const json* const list = entry.find(key);
      if (list == nullptr || !list->is_array() ||
          !std::all_of(list->begin(), list->end(),
                       [](const json& x) { return x.is_number_unsigned(); }))
        refuse_file("tensor {} has no proper {}", in_quotes(name), key);
      return list->get<std::vector<std::uint64_t>>();
    };
    const std::vector<std::uint64_t> ends = numbers("data_offsets");
    if (ends.size() != 2 || ends[0] > ends[1])
      refuse_file("tensor {} has no proper data_offsets", in_quotes(name));
    stored_tensor x{entry.text("dtype"), floats_named(entry.text("dtype")), nullptr,
                    checked_shape(name, numbers("shape")),
                    part_of(data, name, ends[0], ends[1] - ends[0])};
    if (x.floats && std::ssize(x.bytes) != x.shape.count() * size_of(*x.floats))
      refuse_file("a size is wrong: tensor {} has {} bytes for shape {} in {}", in_quotes(name),
                  x.bytes.size(), x.shape.str(), x.type);
    all.emplace(name, std::move(x));
  }
  require_apart(all);
  return all;
}

}  // namespace samebits::detail::decoder
