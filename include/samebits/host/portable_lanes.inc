// What lanes.hpp has for a vector unit, on any processor. On 64-bit Arm it is NEON.

inline constexpr std::size_t lanes = 4;
using floats = vector_of<float, lanes>::type;
using ints = vector_of<std::int32_t, lanes>::type;
using words = vector_of<std::uint32_t, lanes>::type;

inline floats fma(floats a, floats b, floats c) {
  for (std::size_t l = 0; l < lanes; ++l) c[l] = std::fma(a[l], b[l], c[l]);
  return c;
}

inline floats lesser(floats a, floats b) { return a < b ? a : b; }
inline floats greater(floats a, floats b) { return a > b ? a : b; }

inline floats load_first(const float* from, std::int64_t count) {
  if (count < std::int64_t{lanes})
    return floats{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
  floats x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

inline void store_first(float* to, floats x, std::int64_t count) {
  if (count >= std::int64_t{lanes}) return void(std::memcpy(to, &x, sizeof x));
  to[0] = x[0];
  if (count > 1) to[1] = x[1];
  if (count > 2) to[2] = x[2];
}

template <bool IsSigned>
ints load_bytes(const std::byte* from) {
  typename vector_of<std::conditional_t<IsSigned, std::int8_t, std::uint8_t>, lanes>::type bytes;
  std::memcpy(&bytes, from, lanes);
  return __builtin_convertvector(bytes, ints);
}

inline words load_shorts(const std::byte* from) {
  vector_of<std::uint16_t, lanes>::type shorts;
  std::memcpy(&shorts, from, sizeof shorts);
  return __builtin_convertvector(shorts, words);
}

inline floats widened_halves(words x) {
  const auto halves = __builtin_convertvector(x, vector_of<std::uint16_t, lanes>::type);
  floats y{};
#if defined(__aarch64__)
  __asm__("fcvtl %0.4s, %1.4h" : "=w"(y) : "w"(halves));
#else
  for (std::size_t l = 0; l < lanes; ++l)
    y[l] = static_cast<float>(std::bit_cast<half>(std::uint16_t{halves[l]}));
#endif
  return y;
}

inline floats load_halves(const std::byte* from) { return widened_halves(load_shorts(from)); }

template <bool IsSigned>
words load_byte_pairs(const std::byte* from) {
  typename vector_of<std::conditional_t<IsSigned, std::int8_t, std::uint8_t>, 2 * lanes>::type
      bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return reinterpret_cast<words>(
      __builtin_convertvector(bytes, typename vector_of<std::int16_t, 2 * lanes>::type));
}

inline void store_bytes(std::byte* to, ints x) {
  const auto bytes = __builtin_convertvector(x, vector_of<std::uint8_t, lanes>::type);
  std::memcpy(to, &bytes, lanes);
}
