#pragma once

#include <boost/crc.hpp>
#include <cstdint>

#include "samebits/core/view.hpp"

namespace samebits {
namespace detail {

inline std::uint64_t digest_of(const array& x) {
  if (x.on_device()) fail("digest", "the tensor is on a device; download() it first");
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true> crc;
  const layout flat = x.layout.merged();
  const bool contiguous_rows = flat.rank() > 0 && flat.strides[flat.rank() - 1] == 1;
  const std::int64_t run = contiguous_rows ? flat.shape[flat.rank() - 1] : 1;
  for (std::int64_t i = 0; i < x.shape().count(); i += run) {
    crc.process_bytes(x.memory->host + flat.position(i) * size_of(x.type),
                      static_cast<std::size_t>(run * size_of(x.type)));
  }
  return crc.checksum();
}

}  // namespace detail

/// The CRC-64/XZ of the little-endian bytes of host data, in row-major order.
template <detail::host_data X>
std::uint64_t digest(const X& x) {
  return detail::digest_of(samebits::view(x).untyped());
}

}  // namespace samebits
