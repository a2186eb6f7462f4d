#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <utility>

// Protobuf's wire format, by protozero. A reader switches on a field's number and its wire type
// together, and so skips a field of the wrong type as it does one that it does not know.

namespace samebits::detail::importer::wire {

using message = protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::uint32_t integer(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::varint);
}

constexpr std::uint32_t real(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::fixed32);
}

/// A string, a message or a packed list.
constexpr std::uint32_t bytes(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::length_delimited);
}

inline message over(std::string_view text) { return {text.data(), text.size()}; }

inline std::string_view get_bytes(message& in) {
  const protozero::data_view found = in.get_view();
  return {found.data(), found.size()};
}

/// Calls f with each integer of the current field, which may be packed or not.
template <class F>
void for_each_integer(message& in, F f) {
  if (in.wire_type() == pbf_wire_type::varint) return f(in.get_int64());
  if (in.wire_type() != pbf_wire_type::length_delimited) return in.skip();
  for (const std::int64_t value : in.get_packed_int64()) f(value);
}

/// A StringStringEntryProto.
inline std::pair<std::string, std::string> read_entry(message in) {
  std::pair<std::string, std::string> entry;
  while (in.next()) {
    switch (in.tag_and_type()) {
      case bytes(1): entry.first = in.get_string(); break;
      case bytes(2): entry.second = in.get_string(); break;
      default: in.skip();
    }
  }
  return entry;
}

}  // namespace samebits::detail::importer::wire
