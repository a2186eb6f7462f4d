// Each statement must give one compile error, whose sentence starts as the comment above it does.
#include <cstdint>
#include <samebits/npy.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace sb = samebits;
using std::int16_t;
using std::int32_t;
using std::uint8_t;

void misuse(const sb::tensor<uint8_t>& bytes, const sb::tensor<int16_t>& shorts,
            const sb::tensor<int32_t>& ints, const sb::tensor<float>& floats,
            const sb::tensor<double>& doubles, const sb::tensor<sb::half>& halves,
            const sb::tensor<bool>& truths, const sb::tensor<sb::qs8<3>>& fixed,
            const sb::tensor<const float>& read_only, xt::xarray<float>& array) {
  // Error: the operands' dtypes differ, and nothing is promoted silently
  bytes - shorts;
  // Error: the operands' dtypes differ, and nothing is promoted silently
  sb::maximum(floats, doubles);
  // Error: a scalar beside an integer tensor must be an integer
  bytes * 0.5F;
  // Error: add, subtract and multiply are for integers and floats
  truths + truths;
  // Error: add, subtract and multiply are for integers and floats
  sb::multiply<float>(fixed, floats);
  // Error: a scaled multiply into an integer is for operands of up to 16 bits
  sb::multiply(ints, ints, 0.5F);
  // Error: fixed point has no scaled multiply
  sb::multiply(fixed, fixed, 0.5F);
  // Error: divide is for integers and floats
  fixed / fixed;
  // Error: fmod and % are for integers and floats
  fixed % fixed;
  // Error: bitwise operators are for integers and bool
  ~floats;
  // Error: logical operators are for bool
  sb::logical_and(bytes, bytes);
  // Error: shifts are for integers
  halves << halves;
  // Error: negate and abs are not for bool
  -truths;
  // Error: absdiff is for integers and floats
  sb::absdiff(fixed, fixed);
  // Error: minimum, maximum and clamp are not for bool
  sb::minimum(truths, truths);
  // Error: only floats have gradients
  sb::grad(sb::sum(floats), ints);
  // Error: where needs a bool condition
  sb::where(bytes, floats, floats);
  // Error: two scalars in where give the result's dtype
  sb::where(truths, 1.F, 0);
  // Error: isnan and isinf are for floats
  sb::isnan(ints);
  // Error: floor, ceil, trunc, round and sqrt are for floats
  sb::sqrt(ints);
  // Error: fma is for float and double
  sb::fma(halves, halves, halves);
  // Error: quantize gives an 8 or 16-bit integer
  sb::quantize<int32_t>(floats, 1.F, 0);
  // Error: quantize is for float, half and bfloat16
  sb::quantize<uint8_t>(doubles, 1.F, 0);
  // Error: dequantize takes an 8 or 16-bit integer
  sb::dequantize(floats, 1.F, 0);
  // Error: the operands' dtypes differ, and nothing is promoted silently
  sb::matmul(floats, halves);
  // Error: fixed16 is for half, bfloat16 and float
  sb::matmul(doubles, doubles, sb::fixed16);
  // Error: a product's operands and result are all integers, all double, or all of half
  sb::conv<float>(floats, bytes);
  // Error: attention is for floats
  sb::attention(ints, ints, ints);
  // Error: of the elementary functions, double has exp
  sb::tan(doubles);
  // Error: an attention mask is bool, float, or of the queries' dtype
  sb::attention(floats, floats, floats, bytes);
  // Error: indices are integers
  sb::take(floats, truths, 0);
  // Error: bincount is for integers
  sb::bincount(floats, 3);
  // Error: a grid's coordinates are floats
  sb::grid_sample(floats, ints);
  // Error: fft and its kin are for float
  sb::fft(doubles, 0);
  // Error: qs8 has 1 to 6 fraction bits
  sb::qs8<7>::from_raw(0);
  // Error: assign needs an expression of the output's dtype
  sb::cpu().assign(floats, bytes + 1);
  // Error: assign cannot write to a read-only tensor
  sb::cpu().assign(read_only, floats);
  // Error: a view of a temporary container would dangle
  sb::view(std::vector<float>(3));
  // Error: a view of a temporary container would dangle
  sb::view(std::vector<int>(4), {2, 2});
  // Error: an xtensor array is not an operand
  floats + array;
  // Error: an xtensor array is not an operand
  array * 2 - sb::exp(floats);
  // Error: an xtensor array is not an operand
  floats == std::as_const(array);
  // Error: an xtensor array is not an operand
  array < floats;
  sb::tensor<float> variable = floats;
  // Error: += and its kin are for an sb::expr
  variable += 1;
  // Error: logical operators are for bool
  !floats;
  // Error: a scalar beside an integer tensor must be an integer
  sb::cpu().assign(ints, 0.5);
  // Error: assign needs as many values as outputs
  sb::cpu().assign(std::tie(floats, ints), std::tuple(floats));
  // Error: NumPy has neither bfloat16 nor fixed point
  sb::save_npy("x.npy", fixed);
}
