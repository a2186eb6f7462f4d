#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/core/dtype.hpp"
#include "samebits/llm/files/settings.hpp"
#include "samebits/ops/quantized/formats.hpp"

namespace samebits::detail::decoder {

/// A tensor in a file. One of a type that we lack is an error only once a model asks for it.
struct stored_tensor {
  std::string type;                        ///< As the file names it.
  std::optional<dtype> floats;             ///< If it is of floats.
  const gguf_format* quantized = nullptr;  ///< If it is quantized.
  samebits::shape shape;
  std::span<const std::byte> bytes;  ///< Valid while the file is mapped.
};

using stored_tensors = std::map<std::string, stored_tensor>;

/// One file's header.
struct file_contents {
  json metadata = json::object();
  stored_tensors tensors;
};

inline std::optional<dtype> floats_named(std::string_view type) {
  if (type == "F32") return dtype::f32;
  if (type == "F16") return dtype::f16;
  if (type == "BF16") return dtype::bf16;
  return std::nullopt;
}

inline shape checked_shape(const std::string& name, const std::vector<std::uint64_t>& extents) {
  constexpr double most_elements = 0x1p40;
  double count = 1;
  for (const std::uint64_t extent : extents)
    count *= static_cast<double>(std::max<std::uint64_t>(extent, 1));
  if (extents.size() > max_rank || count > most_elements)
    refuse_file("tensor {} has an impossible shape", in_quotes(name));
  return shape(extents);
}

/// So many bytes of a file's `data`, from `first` on.
inline std::span<const std::byte> part_of(std::string_view data, const std::string& name,
                                          std::uint64_t first, std::uint64_t count) {
  if (first > data.size() || count > data.size() - first) {
    refuse_file(
        "it is cut short, or a size is wrong: tensor {} has {} bytes from {} on, but all tensors "
        "have {}",
        in_quotes(name), count, first, data.size());
  }
  return std::as_bytes(std::span(data.data(), data.size()))
      .subspan(static_cast<std::size_t>(first), static_cast<std::size_t>(count));
}

inline void require_apart(const stored_tensors& all) {
  std::vector<const stored_tensors::value_type*> in_order;
  for (const auto& entry : all) {
    if (!entry.second.bytes.empty()) in_order.push_back(&entry);
  }
  std::sort(in_order.begin(), in_order.end(), [](const auto* a, const auto* b) {
    return a->second.bytes.data() < b->second.bytes.data();
  });
  for (std::size_t i = 1; i < in_order.size(); ++i) {
    const std::span<const std::byte> before = in_order[i - 1]->second.bytes;
    if (before.data() + before.size() > in_order[i]->second.bytes.data())
      refuse_file("a size is wrong: tensors {} and {} overlap", in_quotes(in_order[i - 1]->first),
                  in_quotes(in_order[i]->first));
  }
}

}  // namespace samebits::detail::decoder
