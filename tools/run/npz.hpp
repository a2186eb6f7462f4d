#pragma once

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <istream>
#include <map>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/npy.hpp"

// NumPy's .npz: a zip archive of .npy files, which are stored or deflated.

namespace samebits::run {

/// One file of an archive, as a stream that checks its CRC.
class zip_entry : public std::streambuf {
 public:
  zip_entry(std::string_view packed, bool is_deflated) : rest_(packed), is_deflated_(is_deflated) {
    if (inflateInit2(&inflater_, -MAX_WBITS) != Z_OK) throw error("zlib could not start");
  }
  zip_entry(const zip_entry&) = delete;
  zip_entry& operator=(const zip_entry&) = delete;
  ~zip_entry() override { inflateEnd(&inflater_); }

  /// Of all that has been read.
  std::uint64_t crc() const { return crc_; }

 private:
  int_type underflow() override {
    std::size_t count = std::min(rest_.size(), buffer_.size());
    auto* const bytes = reinterpret_cast<Bytef*>(buffer_.data());
    if (is_deflated_) {
      inflater_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest_.data()));
      inflater_.avail_in = static_cast<uInt>(std::min<std::size_t>(rest_.size(), 1U << 30U));
      inflater_.next_out = bytes;
      inflater_.avail_out = static_cast<uInt>(buffer_.size());
      inflate(&inflater_, Z_NO_FLUSH);  // A fault shows as too few bytes, or in the CRC.
      rest_.remove_prefix(reinterpret_cast<const char*>(inflater_.next_in) - rest_.data());
      count = buffer_.size() - inflater_.avail_out;
    } else {
      rest_.remove_prefix(rest_.copy(buffer_.data(), count));
    }
    crc_ = crc32(crc_, bytes, static_cast<uInt>(count));
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    return count > 0 ? traits_type::to_int_type(buffer_[0]) : traits_type::eof();
  }

  std::string_view rest_;
  bool is_deflated_;
  z_stream inflater_{};
  uLong crc_ = 0;
  std::array<char, 1 << 16> buffer_{};
};

/// Reads an archive by its central directory. The offsets of the fields are those of PKWARE's
/// APPNOTE.TXT.
class npz_reader {
 public:
  /// The arrays, by their names without ".npy".
  static std::map<std::string, detail::array> read(std::string_view archive) {
    const npz_reader in{archive};
    std::map<std::string, detail::array> arrays;
    for (std::uint64_t at = in.directory(); in.bytes(at, 4) == "PK\1\2";) {
      const std::string_view name = in.bytes(at + 46, in.number(at + 28, 2));
      const std::string key(name.substr(0, name.size() - (name.ends_with(".npy") ? 4 : 0)));
      try {
        arrays[key] = in.array_at(at);
      } catch (const error& fault) {
        throw error(format("its entry {}: {}", key, fault.what()));
      }
      at += 46 + name.size() + in.number(at + 30, 2) + in.number(at + 32, 2);
    }
    if (arrays.empty()) throw error("it holds no array");
    return arrays;
  }

 private:
  static constexpr std::uint64_t see_zip64 = 0xffffffff;

  explicit npz_reader(std::string_view archive) : archive_(archive) {}

  std::string_view bytes(std::uint64_t at, std::uint64_t count) const {
    if (at > archive_.size() || count > archive_.size() - at)
      throw error("the archive is cut short or garbled");
    return archive_.substr(at, count);
  }

  std::uint64_t number(std::uint64_t at, std::size_t size) const {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes(at, size).data(), size);
    return value;
  }

  std::uint64_t directory() const {
    const std::size_t end = archive_.rfind("PK\5\6");
    if (end == std::string_view::npos) throw error("the archive is cut short");
    const std::uint64_t start = number(end + 16, 4);
    return start != see_zip64 ? start : number(number(end - 12, 8) + 48, 8);
  }

  detail::array array_at(std::uint64_t record) const {
    const std::uint64_t method = number(record + 10, 2);
    if (method != 0 && method != Z_DEFLATED) throw error("it is packed as NumPy would not pack it");
    // The first extra field has those of these three that pass 32 bits.
    std::uint64_t extra = record + 46 + number(record + 28, 2) + 4;
    const auto field = [&](std::uint64_t offset) {
      const std::uint64_t narrow = number(record + offset, 4);
      return narrow != see_zip64 ? narrow : number(std::exchange(extra, extra + 8), 8);
    };
    field(24);
    const std::uint64_t size = field(20);
    const std::uint64_t header = field(42);
    zip_entry entry(bytes(header + 30 + number(header + 26, 2) + number(header + 28, 2), size),
                    method == Z_DEFLATED);
    std::istream in(&entry);
    detail::array values = detail::npy::read(in, {});
    if (entry.crc() != number(record + 16, 4)) throw error("it is damaged: its CRC is wrong");
    return values;
  }

  std::string_view archive_;
};

}  // namespace samebits::run
