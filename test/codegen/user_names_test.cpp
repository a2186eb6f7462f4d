// The names in a user's OpenCL C meet neither the kernel's nor another operator's.
#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// An operator that brings `Functions`, whose face must add `Sum` to its operand.
template <sb::detail::word Functions, sb::detail::word Face, int Sum>
struct adder {
  using signature = float(float);
  static constexpr std::string_view name = "adder";
  static constexpr std::string_view opencl_functions = Functions;
  static std::string opencl(std::string_view x) { return sb::format(Face, x); }
  static auto reference(const auto& x) { return x + static_cast<float>(Sum); }
};

using constants = adder<R"cl(
__constant float first = 1.f, stop = 1.f, l = 1.f, r = 1.f, k = 1.f, at = 1.f, w = 1.f, p = 1.f;
__constant float item = 1.f, member = 1.f, shared = 1.f, scratch = 1.f, in1 = 1.f, out0 = 1.f;
__constant float fused = 1.f, VECTOR_LANES = 1.f;
float block(float x) { return x + 1.f; })cl",
                        "block({}) + first + stop + l + r + k + at + w + p + item + member + shared"
                        " + scratch + in1 + out0 + fused + VECTOR_LANES",
                        17>;

using macros = adder<R"cl(
#define block 2.f
#define l (1.f + \
           1.f)
#undef min
#  define min(a, b) 2.f
#define x no such thing
// The text ends in a comment.)cl",
                     "{} + block + l + min(0, 1)", 6>;

using tiles =
    adder<"__constant float GROUP = 1.f, TILE_ROWS = 1.f, WORD = 1.f, sums = 1.f, t = 1.f;",
          "{} + GROUP + TILE_ROWS + WORD + sums + t", 5>;

constexpr sb::detail::word shared_helper = "float square(float x) { return x * x; }";
using square_of_two = adder<shared_helper, "{} + square(2.f)", 4>;
using square_of_three = adder<shared_helper, "{} + square(3.f)", 9>;

// Each of these declares every kind of name that the other does, with another meaning.
using one_library = adder<R"cl(
typedef struct pair { float a, b; } pair_t;
enum side { left = 1, right };
__constant float table[2] = {1.f, 2.f}, bias = 1.f;
static float __attribute__((noinline)) square(float x) { return x * x; }
float total(pair_t x) { return x.a + x.b; })cl",
                          "{} + total((pair_t){square(table[right - left]), bias}) + min(1, 2)", 6>;
using other_library = adder<R"cl(
/* float unseen(void) { */
typedef struct pair { int b, a; } pair_t;
typedef enum side { right = 5, left } side_t;
__constant int table[2] = {3, 4}, bias = 10;
__attribute__((noinline)) static int square(int x) { return x * x; }
int total(pair_t x) { return x.a - x.b + '}' - 125; })cl",
                            "{} + total((pair_t){bias, square(table[left - right])})", 6>;

// Two texts that share a prelude behind an include guard, as release 0.1.0 made them do.
#define PRELUDE                                           \
  "#ifndef MY_PRELUDE\n#define MY_PRELUDE\n"              \
  "#define TWICE(T) T twice_##T(T x) { return x + x; }\n" \
  "TWICE(float)\n"                                        \
  "float hi(float x) { return ((float2)(0.f, x)).hi; }\n#endif\n"
using one_guarded = adder<PRELUDE "float one() { return hi(1.f); }", "{} + twice_float(one())", 2>;
using other_guarded = adder<PRELUDE "TWICE(int)", "{} + twice_int(2) + hi(1.f)", 5>;

template <class... Ops>
sb::expr<float> apply_all(sb::expr<float> x) {
  ((x = sb::apply<Ops>(x)), ...);
  return x;
}

}  // namespace

TEST_CASE("a user's names are not captured, in any kind of kernel") {
  const auto twos = generate<float>({17, 100}, [](s64) { return 2; });
  const auto all = [](const sb::shape& shape, float value) {
    return generate<float>(shape, [&](s64) { return value; });
  };
  const auto x = apply_all<constants, macros>(twos);
  check({{"element-wise", x, all({17, 100}, 25)},
         {"in a reduction", sb::sum(x, {1}), all({17}, 2500)},
         {"after a product in fixed16",
          apply_all<constants, macros, tiles>(
              sb::matmul(all({9, 3}, 0), all({3, 9}, 1), sb::fixed16)),
          all({9, 9}, 28)},
         {"in a window", sb::max_pool(x, {.axes = {1}, .size = {3}}), all({17, 98}, 25)}},
        both_shapes);
}

TEST_CASE("operators that bring the same names share a kernel") {
  const auto chain = apply_all<macros, square_of_two, one_library, square_of_three, other_library>;
  const auto x = tensor<float>({0, 1, 2});
  check({{"chain", chain(x), tensor<float>({31, 32, 33})},
         {"guarded", apply_all<one_guarded, other_guarded>(x), tensor<float>({7, 8, 9})}});
  CHECK(device().explain(chain(device().empty<float>({3}))).kernel_count() == 1);
}
