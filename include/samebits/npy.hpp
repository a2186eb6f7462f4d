#pragma once

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "samebits/cpu.hpp"
#include "samebits/support/paths.hpp"
#include "samebits/support/replace_file.hpp"

#if __has_include(<xtensor/core/xtensor_config.hpp>)
#include <xtensor/io/xnpy.hpp>
#else
#include <xtensor/xnpy.hpp>
#endif

/// NumPy's .npy files. xtensor writes their headers. Its reader is not used, because it knows no
/// `half`, wants the header's keys in one order, and takes a file that was cut short for a whole
/// one.
namespace samebits {
namespace detail::npy {

template <class T>
constexpr dtype dtype_in_file() {
  static_assert(
      !fixed<T> && !std::same_as<T, bfloat16>,
      "samebits: NumPy has neither bfloat16 nor fixed point; cast<float>() loses nothing");
  return dtype_for<T>;
}

/// NumPy's name for a dtype, without the byte order, as in "f4".
inline std::string code_of(dtype type) {
  const char* kind = type == dtype::b8                              ? "b"
                     : is_floating(type)                            ? "f"
                     : facts(type).is == dtype_kind::signed_integer ? "i"
                                                                    : "u";
  return format("{}{}", kind, size_of(type));
}

inline array transposed(const array& x) {
  dims axes;
  for (std::size_t axis = x.layout.rank(); axis-- > 0;) axes.push_back(axis);
  return x.with(x.layout.only(axes));
}

inline array row_major(const array& x) { return x.layout.is_dense() ? x : cpu().upload_untyped(x); }

struct header {
  std::string type;  ///< As in "<f4".
  bool column_major = false;
  std::vector<std::size_t> extents;
};

/// The value of a key in the header's dictionary, in Python's spelling. It is a tuple, or else ends
/// at a comma. Spaces and quotes do not count.
inline std::string value_of(std::string text, std::string_view key) {
  std::erase_if(text, [](char c) { return c <= ' ' || c == '\'' || c == '"'; });
  const std::size_t at = text.find(format("{}:", key));
  if (at == std::string::npos) throw error(format("its header has no {}", key));
  text.erase(0, at + key.size() + 1);
  return text.substr(0, text.starts_with('(') ? text.find(')') + 1 : text.find_first_of(",}"));
}

/// The numbers of a tuple. Python 2 put an L after them.
inline std::vector<std::size_t> extents_in(std::string_view tuple) {
  if (!tuple.starts_with('(')) throw error("its shape is garbled");
  std::vector<std::size_t> extents;
  for (const char* next = tuple.data() + 1; *next != ')'; next += *next == ',' ? 1 : 0) {
    const auto [stop, fault] = std::from_chars(next, &tuple.back(), extents.emplace_back());
    if (fault != std::errc()) throw error("its shape is garbled");
    next = stop + (*stop == 'L' ? 1 : 0);
  }
  return extents;
}

inline header read_header(std::istream& in) {
  constexpr std::uint32_t longest = 10'000;  // as in NumPy
  header result;
  try {
    unsigned char major = 0;
    unsigned char minor = 0;
    xt::detail::read_magic(in, &major, &minor);
    std::uint32_t length = 0;
    in.read(reinterpret_cast<char*>(&length), major == 1 ? 2 : 4);
    if (major < 1 || major > 3) throw error(format("its version is {}.{}", major, minor));
    std::string text(std::min(length, longest), '\0');
    if (!in.read(text.data(), std::ssize(text)) || !text.starts_with('{')) {
      throw error("its header is cut short or garbled");
    }
    const std::string order = value_of(text, "fortran_order");
    result = {value_of(text, "descr"), order == "True", extents_in(value_of(text, "shape"))};
    if (order != "True" && order != "False") throw error("its fortran_order is garbled");
    if (result.type.size() < 3 || result.type.find_first_of("<>|=") != 0)
      throw error(format("its dtype is {}", result.type));
  } catch (const std::runtime_error& fault) {
    throw error(
        format("it is not one array of numbers, as numpy.save writes it ({})", fault.what()));
  }
  return result;
}

inline dtype dtype_of_code(const std::string& code) {
  for (std::size_t i = 0; i < dtype_table.size(); ++i) {
    if (code == code_of(static_cast<dtype>(i))) return static_cast<dtype>(i);
  }
  throw error(format("it holds NumPy's dtype {}, which samebits does not have", code));
}

inline array read(std::istream& in, std::optional<dtype> wanted) {
  header found = read_header(in);
  const dtype type = dtype_of_code(found.type.substr(1));
  if (wanted && type != *wanted) {
    throw error(format("it holds {}, not {}; load it as what it is, and cast<T>() that",
                       facts(type).name, facts(*wanted).name));
  }
  if (found.column_major) std::reverse(found.extents.begin(), found.extents.end());
  const array x = allocate_dense(type, found.extents);
  if (!in.read(reinterpret_cast<char*>(x.data()), x.bytes())) {
    throw error(format("it is cut short, with {} of its {} bytes of data", in.gcount(), x.bytes()));
  }
  for (std::int64_t at = 0; found.type[0] == '>' && at < x.bytes(); at += size_of(type)) {
    std::reverse(x.data() + at, x.data() + at + size_of(type));
  }
  return found.column_major ? row_major(transposed(x)) : x;
}

/// Without a dtype, it takes the file's.
inline array load(const std::filesystem::path& path, std::optional<dtype> type = {}) {
  std::ifstream in(path, std::ios::binary);
  try {
    if (in) in.peek();
    if (!in) throw error(std::generic_category().message(errno));
    return read(in, type);
  } catch (const error& fault) {
    fail("load_npy", "{}: {}", utf8_of(path), fault.what());
  }
}

inline void save(const std::filesystem::path& path, const array& given) {
  namespace fs = std::filesystem;
  const array host = on_host("save_npy", given);
  const bool column_major =
      host.bytes() > 0 && !host.layout.is_dense() && transposed(host).layout.is_dense();
  const array data = column_major || host.bytes() == 0 ? host : row_major(host);
  std::vector<std::string> extents;  // as text, which the global locale cannot group
  for (const std::int64_t extent : host.shape()) extents.push_back(format("{}", extent));
  const auto write = [&](std::ostream& out) {
    const std::string type = (size_of(host.type) == 1 ? "|" : "<") + code_of(host.type);
    xt::detail::write_header(out, type, column_major, extents);
    if (data.bytes() > 0) out.write(reinterpret_cast<const char*>(data.data()), data.bytes());
  };
  // Only a plain file that we may write is replaced. A link, a pipe or a device stays what it is.
  std::error_code fault;
  const fs::file_status present = fs::symlink_status(path, fault);
  const bool replaceable = !fs::exists(present) ||
                           (fs::is_regular_file(present) && fs::hard_link_count(path, fault) == 1 &&
                            std::ofstream(path, std::ios::app));
  fault = replaceable ? replace_file(path, write) : write_file(path, write);
  if (fault) fail("save_npy", "{}: {}", utf8_of(path), fault.message());
}

}  // namespace detail::npy

/// A row-major host tensor with the contents of a file, which must hold Ts. The file may have
/// either memory order and either byte order.
template <element T>
tensor<T> load_npy(const std::filesystem::path& path) {
  return tensor<T>(detail::npy::load(path, detail::npy::dtype_in_file<T>()));
}

/// Writes a tensor of the host or of a device, or anything else that `sb::view` takes. As in NumPy,
/// the file is column-major if `x` is, and otherwise row-major.
template <detail::host_data X>
void save_npy(const std::filesystem::path& path, const X& x) {
  const auto values = samebits::view(x);
  detail::npy::dtype_in_file<typename decltype(values)::value_type>();
  detail::npy::save(path, values.untyped());
}

}  // namespace samebits
