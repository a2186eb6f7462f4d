#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/onnx/file/model_files.hpp"
#include "samebits/onnx/file/wire.hpp"

namespace samebits::detail::importer {

/// Reads a TensorProto. It allocates nothing until it has seen that the elements are all there.
class tensor_reader {
 public:
  /// If it `is_replaceable` and the caller has given one of its name, its own data is not needed.
  static proto::tensor read(const wire::message& in, model_files& files,
                            bool is_replaceable = false) {
    tensor_reader reader(in);
    proto::tensor& x = reader.result_;
    try {
      if (is_replaceable) x.data = files.replacement(x.name, x.type, reader.extents_);
      if (const auto type = x.type.ours(); type && !x.data)
        x.data = reader.elements(type->untyped(), reader.extents(), files);
      if (const narrow_type* narrow = x.type.narrow()) {
        x.shape = reader.extents();
        x.codes = reader.elements(dtype::u8, {divide_up(x.shape.count(), 8 / narrow->bits)}, files);
      }
    } catch (const error& fault) {
      reject("tensor {}: {}", in_quotes(reader.result_.name), fault.what());
    }
    return std::move(reader.result_);
  }

 private:
  explicit tensor_reader(wire::message in) : whole_(in) {
    const auto add_extent = [&](std::int64_t extent) {
      if (++rank_ <= max_rank) extents_.push_back(extent);
    };
    while (in.next()) {
      switch (in.tag_and_type()) {
        case wire::integer(1):
        case wire::bytes(1): wire::for_each_integer(in, add_extent); break;
        case wire::integer(2): result_.type = {in.get_int64()}; break;
        case wire::bytes(8): result_.name = in.get_string(); break;
        case wire::bytes(9): raw_ = wire::get_bytes(in); break;
        case wire::bytes(13): note_external(wire::read_entry(in.get_message())); break;
        case wire::integer(14): is_external_ = in.get_int64() == 1; break;
        default: in.skip();
      }
    }
  }

  void note_external(const std::pair<std::string, std::string>& entry) {
    if (entry.first == "location") location_ = entry.second;
    if (entry.first == "offset") offset_ = entry.second;
    if (entry.first == "length") length_ = entry.second;
  }

  shape extents() const {
    if (rank_ > max_rank) reject("it has {} axes, and the limit is {}", rank_, max_rank);
    return extents_;
  }

  array elements(dtype type, const shape& held_as, model_files& files) const {
    const layout dense = layout::dense(held_as);
    const auto wanted = static_cast<std::uint64_t>(dense.shape.count() * size_of(type));
    const auto require_size = [&](std::uint64_t held) {
      if (held == wanted) return;
      reject("its shape {} of {} takes {} bytes, but it holds {}", extents_.str(),
             result_.type.name(), wanted, held);
    };
    if (is_external_ || !raw_.empty()) {
      const std::string_view bytes = is_external_ ? external_bytes(files, wanted) : raw_;
      require_size(bytes.size());
      return {borrow_host(bytes.data()), dense, type};
    }
    std::uint64_t held = 0;
    for_each_listed(type, [&](const void*, std::size_t bytes) { held += bytes; });
    require_size(held);
    array copy = allocate_dense(type, dense.shape);
    std::byte* next = copy.data();
    for_each_listed(type, [&](const void* from, std::size_t bytes) {
      std::memcpy(std::exchange(next, next + bytes), from, bytes);
    });
    return copy;
  }

  /// Calls f(address, bytes) with the elements in the field that lists those of this dtype. Narrow
  /// ones, 16-bit floats too, are the low bytes of integers.
  template <class F>
  void for_each_listed(dtype type, F f) const {
    using enum dtype;
    const std::uint32_t field = type == f32                  ? 4
                                : type == f64                ? 10
                                : type == s64                ? 7
                                : type == u32 || type == u64 ? 11
                                                             : 5;
    const auto add = [&](std::uint64_t bits) { f(&bits, facts(type).size); };
    for (wire::message in = whole_; in.next(field);) {
      if (type != f32 && type != f64) {
        wire::for_each_integer(in, add);
      } else if (in.wire_type() == wire::pbf_wire_type::length_delimited) {
        const std::string_view packed = wire::get_bytes(in);
        f(packed.data(), packed.size());
      } else if (in.tag_and_type() == wire::real(4)) {
        add(in.get_fixed32());
      } else if (type == f64 && in.wire_type() == wire::pbf_wire_type::fixed64) {
        add(in.get_fixed64());
      } else {
        in.skip();
      }
    }
  }

  std::string_view external_bytes(model_files& files, std::uint64_t wanted) const {
    const std::string_view file = files.external(location_);
    const std::uint64_t offset = number("offset", offset_).value_or(0);
    const std::uint64_t length = number("length", length_).value_or(wanted);
    if (offset > file.size() || length > file.size() - offset) {
      reject("its data is {} bytes from byte {} of {}, but that file is cut short at {} bytes",
             length, offset, in_quotes(location_), file.size());
    }
    return file.substr(offset, length);
  }

  static std::optional<std::uint64_t> number(std::string_view what, const std::string& text) {
    if (text.empty()) return std::nullopt;
    std::uint64_t value = 0;
    const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (fault != std::errc() || stop != text.data() + text.size())
      reject("the {} of its external data is {}, not a number of bytes", what, in_quotes(text));
    return value;
  }

  wire::message whole_;
  proto::tensor result_;
  dims extents_;
  std::size_t rank_ = 0;
  std::string_view raw_;
  bool is_external_ = false;
  std::string location_;
  std::string offset_;
  std::string length_;
};

/// `x` in aligned memory of its own.
inline array owned_copy(const array& x) {
  array copy = allocate_dense(x.type, x.shape());
  if (x.bytes() > 0) std::memcpy(copy.data(), x.data(), static_cast<std::size_t>(x.bytes()));
  return copy;
}

}  // namespace samebits::detail::importer
