#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/llm/files/stored_tensor.hpp"

namespace samebits::detail::decoder {

/// Reads the header of a GGUF file, of version 2 or 3. Memory grows with what it has read, and
/// never with what a count announces.
class gguf_reader {
 public:
  explicit gguf_reader(std::string_view file) : file_(file) {}

  file_contents read() && {
    if (!file_.starts_with("GGUF")) refuse_file("it is no GGUF file, and no folder of safetensors");
    take(4);
    if (const auto version = number<std::uint32_t>(); version != 2 && version != 3)
      refuse_file(
          "its GGUF version is {}, and only little-endian files of version 2 and 3 can be read",
          version);
    const std::uint64_t tensors = count("tensors", most_entries);
    for (std::uint64_t entries = count("settings", most_entries); entries > 0; --entries) {
      const std::string key(text());
      if (made_.metadata.contains(key)) refuse_file("its setting {} stands twice", in_quotes(key));
      made_.metadata[key] = value(number<std::uint32_t>(), 0);
    }
    std::vector<std::pair<stored_tensors::value_type*, std::uint64_t>> offsets;
    while (offsets.size() < tensors) {
      stored_tensors::value_type& next = tensor();
      offsets.emplace_back(&next, number<std::uint64_t>());
    }
    const auto alignment =
        static_cast<std::size_t>(settings(made_.metadata).count("general.alignment", 32));
    if (!std::has_single_bit(alignment))
      refuse_file("its alignment, {}, is no power of two", alignment);
    const std::string_view data =
        file_.substr(std::min((at_ + alignment - 1) / alignment * alignment, file_.size()));
    for (const auto& [entry, offset] : offsets) {
      if (offset % alignment != 0)
        refuse_file("tensor {} is not aligned to {} bytes", in_quotes(entry->first), alignment);
      entry->second.bytes =
          part_of(data, entry->first, offset, bytes_of(entry->first, entry->second));
    }
    require_apart(made_.tensors);
    return std::move(made_);
  }

 private:
  static constexpr std::uint64_t most_entries = 1 << 16;
  static constexpr std::uint64_t most_header_bytes = 128 << 20;

  std::string_view take(std::uint64_t bytes) {
    if (bytes > file_.size() - at_)
      refuse_file("it is cut short, or a size is wrong: its header wants {} bytes at byte {} of {}",
                  bytes, at_, file_.size());
    if (at_ + bytes > most_header_bytes)
      refuse_file("a size is wrong, or its header passes {} bytes", most_header_bytes);
    return file_.substr(std::exchange(at_, at_ + static_cast<std::size_t>(bytes)),
                        static_cast<std::size_t>(bytes));
  }

  template <class T>
  T number() {
    T x;
    std::memcpy(&x, take(sizeof x).data(), sizeof x);
    return x;
  }

  std::uint64_t count(std::string_view of, std::uint64_t most) {
    const auto n = number<std::uint64_t>();
    if (n > most)
      refuse_file("a size is wrong: it announces {} {}, where there may be {}", n, of, most);
    return n;
  }

  std::string_view text() { return take(number<std::uint64_t>()); }

  json value(std::uint32_t type, int depth) {
    switch (type) {
      case 0: return number<std::uint8_t>();
      case 1: return number<std::int8_t>();
      case 2: return number<std::uint16_t>();
      case 3: return number<std::int16_t>();
      case 4: return number<std::uint32_t>();
      case 5: return number<std::int32_t>();
      case 6: return number<float>();
      case 7: return number<std::uint8_t>() != 0;
      case 8: return text();
      case 9: return list(depth + 1);
      case 10: return number<std::uint64_t>();
      case 11: return number<std::int64_t>();
      case 12: return number<double>();
      default: refuse_file("a setting has the unknown type {}", type);
    }
  }

  json list(int depth) {
    if (depth > 4) refuse_file("its lists are nested too deeply");
    const auto type = number<std::uint32_t>();
    const std::uint64_t length = count("more elements of lists", elements_left_);
    elements_left_ -= length;
    json all = json::array();
    while (all.size() < length) all.push_back(value(type, depth));
    return all;
  }

  static std::string name_of_type(std::uint32_t number) {
    constexpr std::array<std::string_view, 40> names{
        "F32",     "F16",    "Q4_0",    "Q4_1",  "",       "",      "Q5_0",  "Q5_1",
        "Q8_0",    "Q8_1",   "Q2_K",    "Q3_K",  "Q4_K",   "Q5_K",  "Q6_K",  "Q8_K",
        "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S", "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS",
        "I8",      "I16",    "I32",     "I64",   "F64",    "IQ1_M", "BF16",  "",
        "",        "",       "TQ1_0",   "TQ2_0", "",       "",      "",      "MXFP4"};
    return number < names.size() && !names[number].empty() ? std::string(names[number])
                                                           : format("number {}", number);
  }

  /// A file lists the fastest axis first.
  stored_tensors::value_type& tensor() {
    const std::string name(text());
    const auto rank = number<std::uint32_t>();
    if (rank > 4) refuse_file("tensor {} has {} axes", in_quotes(name), rank);
    std::vector<std::uint64_t> extents;
    while (extents.size() < rank) extents.insert(extents.begin(), number<std::uint64_t>());
    const auto type = number<std::uint32_t>();
    const auto [entry, is_new] =
        made_.tensors.try_emplace(name, stored_tensor{name_of_type(type),
                                                      floats_named(name_of_type(type)),
                                                      find_gguf_format(type),
                                                      checked_shape(name, extents),
                                                      {}});
    if (!is_new) refuse_file("tensor {} stands twice", in_quotes(name));
    return *entry;
  }

  static std::uint64_t bytes_of(const std::string& name, const stored_tensor& x) {
    if (x.floats) return static_cast<std::uint64_t>(x.shape.count() * size_of(*x.floats));
    if (x.quantized == nullptr) return 0;
    const std::int64_t group = x.quantized->format.group;
    if (x.shape.empty() || x.shape[x.shape.size() - 1] % group != 0)
      refuse_file("tensor {} has shape {}, whose rows are not whole blocks of {}", in_quotes(name),
                  x.shape.str(), x.type);
    return static_cast<std::uint64_t>(x.shape.count() / group * x.quantized->group_bytes());
  }

  std::string_view file_;
  std::size_t at_ = 0;
  std::uint64_t elements_left_ = 1 << 22;
  file_contents made_;
};

}  // namespace samebits::detail::decoder
