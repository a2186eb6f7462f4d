#include "harness/product_formulas.hpp"

using namespace test;

TEST_CASE("einsum gives the values worked by hand") {
  const auto a = tensor<s32>({1, 2, 3, 4}, {2, 2});
  const auto v = tensor<s32>({10, 1});
  check({{"a trace", sb::einsum("ii", a), tensor<s32>({5}, {})},
         {"a diagonal", sb::einsum("ii->i", a), tensor<s32>({1, 4})},
         {"letters in order", sb::einsum("ba", a), tensor<s32>({1, 3, 2, 4}, {2, 2})},
         {"an outer product", sb::einsum("i, j", v, v), tensor<s32>({100, 10, 10, 1}, {2, 2})},
         {"an ellipsis", sb::einsum("...j,j->...", a, v), tensor<s32>({12, 34})},
         {"three operands", sb::einsum("i,ij,j->", v, a, v), tensor<s32>({154}, {})}});
}

TEST_CASE("einsum adds terms as matmul does, and rounds 16-bit floats once") {
  const auto a = host::noise<float>({3, 530}, 1);
  const auto b = host::noise<float>({530, 5}, 2);
  const auto wanted = host::matmul<float>(a, b);
  const auto small = cpu().eval(sb::cast<sb::half>(host::noise<float>({3, 3}, 3) / 8.F));
  const auto wide = sb::cast<float>(small);
  check({{"ik,kj", sb::einsum("ik,kj", a, b), wanted},
         {"kj,ik->ij", sb::einsum("kj,ik->ij", b, a), wanted}});
  check({{"half", sb::einsum("ij,jk,kl", small, small, small),
          oracle().eval(sb::cast<sb::half>(sb::matmul(sb::matmul(wide, wide), wide)))}},
        {});
}

TEST_CASE("an equation that does not fit its operands is refused") {
  const auto a = sb::zeros<float>({2, 3});
  for (const char* equation :
       {"i", "ijk", "ij,jk", "ij->k", "ij->ii", "ii", "i1", "i..j", "ij->j->"}) {
    INFO(equation);
    CHECK_THROWS_WITH(sb::einsum(equation, a), mentions("einsum: "));
  }
  CHECK_THROWS_WITH(sb::einsum("ij,jk", a, a), mentions("einsum: "));
}
