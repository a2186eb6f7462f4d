// The part of lanes.hpp that is the same for each vector unit.

template <class Vector = floats>
SAMEBITS_LANES Vector load(const void* from) {
  Vector x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

template <class Vector>
SAMEBITS_LANES void store(void* to, Vector x) {
  std::memcpy(to, &x, sizeof x);
}

SAMEBITS_LANES inline floats all(float x) { return x - floats{}; }
SAMEBITS_LANES inline words bits_of(floats x) { return reinterpret_cast<words>(x); }

template <class Vector>
SAMEBITS_LANES floats with_bits(Vector x) {
  return reinterpret_cast<floats>(x);
}

SAMEBITS_LANES inline floats magnitude(floats x) { return with_bits(bits_of(x) & 0x7fffffffU); }

/// As the library's operators have them: -0 is below +0, and a NaN gives some NaN.
SAMEBITS_LANES inline floats minimum(floats a, floats b) {
  return with_bits(bits_of(lesser(a, b)) | bits_of(lesser(b, a)));
}

/// The two choices differ only for zeros and NaNs. Their sign is set only if both have it.
SAMEBITS_LANES inline floats maximum(floats a, floats b) {
  const words first = bits_of(greater(a, b));
  const words second = bits_of(greater(b, a));
  return with_bits((first & second) | ((first | second) & 0x7fffffffU));
}
