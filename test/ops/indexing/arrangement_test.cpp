// The border modes, and stack and its kin.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using sb::border;

namespace {

/// The letters as numbers, with a for 0.
sb::tensor<s16> letters(const std::string& text) {
  return generate<s16>({text.size()}, [&](std::size_t i) { return text[i] - 'a'; });
}

}  // namespace

TEST_CASE("borders are NumPy's, at any width") {
  const auto x = letters("abcd");
  check_packed(
      {{"edge", sb::pad(x, 0, 3, 2, border::edge), letters("aaaabcddd")},
       {"reflect", sb::pad(x, 0, 3, 2, border::reflect), letters("dcbabcdcb")},
       {"symmetric", sb::pad(x, 0, 3, 2, border::symmetric), letters("cbaabcddc")},
       {"wrap", sb::pad(x, 0, 3, 2, border::wrap), letters("bcdabcdab")},
       {"wide edge", sb::pad(x, 0, 9, 4, border::edge), letters("aaaaaaaaaabcddddd")},
       {"wide reflect", sb::pad(x, 0, 9, 4, border::reflect), letters("dcbabcdcbabcdcbab")},
       {"wide symmetric", sb::pad(x, 0, 9, 4, border::symmetric), letters("aabcddcbaabcddcba")},
       {"wide wrap", sb::pad(x, 0, 9, 4, border::wrap), letters("dabcdabcdabcdabcd")},
       {"one element", sb::pad(letters("c"), 0, 5, 3, border::reflect), letters("ccccccccc")}},
      both_shapes);
  const auto image = host::noise<float>({9, 70, 3});
  check({{"two axes",
          sb::pad(sb::pad(image, 0, 2, 0, border::reflect), 1, 1, 100, border::symmetric)}},
        both_shapes);
  CHECK_THROWS_WITH(sb::pad(x, 0, -1, 0, border::edge), mentions("must not be negative"));
  CHECK_THROWS_WITH(sb::pad(letters(""), 0, 1, 0, border::wrap), mentions("no element"));
}

TEST_CASE("stack, tile, repeat and roll are NumPy's") {
  const auto x = sb::reshape(letters("abcdef"), {2, 3});
  const auto as = [](const std::string& text, const sb::shape& shape) {
    return sb::reshape(letters(text), shape);
  };
  check(
      {{"stack first", sb::stack(0, x, x + 6), as("abcdefghijkl", {2, 2, 3})},
       {"stack last", sb::stack(-1, std::vector{x, x}), as("aabbccddeeff", {2, 3, 2})},
       {"tile", sb::tile(x, {2}), as("abcabcdefdef", {2, 6})},
       {"tile with a new axis", sb::tile(x, {2, 2, 1}), as("abcdefabcdefabcdefabcdef", {2, 4, 3})},
       {"tile no times", sb::tile(x, {0, 1}), as("", {0, 3})},
       {"repeat", sb::repeat(x, 2, 1), as("aabbccddeeff", {2, 6})},
       {"repeat rows", sb::repeat(x, 2, 0), as("abcabcdefdef", {4, 3})},
       {"roll", sb::roll(x, 7, 1), as("cabfde", {2, 3})},
       {"roll back", sb::roll(x, -1, -1), as("bcaefd", {2, 3})}});
  CHECK_THROWS_WITH(sb::stack(0, x, sb::transpose(x)),
                    mentions("stack: shapes (2, 3) and (3, 2) differ"));
  CHECK_THROWS_WITH(sb::stack(3, x, x), mentions("stack: axis 3"));
  CHECK_THROWS_WITH(sb::repeat(x, -1, 0), mentions("negative"));
}

TEST_CASE("tril and triu keep every bit of what they keep") {
  constexpr float n = host::odd_nan;
  const auto x = tensor<float>({n, 2, 3, 4, n, -0.F}, {2, 3});
  check({{"tril", sb::tril(x), tensor<float>({n, 0, 0, 4, n, 0}, {2, 3})},
         {"triu", sb::triu(x, 1), tensor<float>({0, 2, 3, 0, 0, -0.F}, {2, 3})},
         {"computed", sb::triu(x * 1.F, -1), cpu().eval(x * 1.F)},
         {"a batch of bools", sb::tril(sb::constant(true, {2, 2, 2}), -1),
          tensor<bool>({false, false, true, false, false, false, true, false}, {2, 2, 2})}},
        both_shapes);
  CHECK_THROWS_WITH(sb::tril(letters("ab")), mentions("two axes"));
}

TEST_CASE("split and squeeze are views") {
  const auto x = sb::reshape(letters("abcdef"), {1, 6, 1});
  const std::vector<sb::tensor<s16>> thirds = sb::split(x, 3, 1);
  REQUIRE(thirds.size() == 3);
  CHECK(thirds[2].data() == x.data() + 4);
  check_same_bits("the last third", sb::squeeze(thirds[2]), letters("ef"));

  const auto pieces = sb::split(sb::squeeze(x + 1, {0, -1}), {1, -2, 9}, 0);
  REQUIRE(pieces.size() == 4);
  check_same_bits("from 1 to -2", cpu().eval(pieces[1]), letters("cde"));
  CHECK(pieces[3].size() == 0);
  CHECK(sb::split(x, {3}, 1).size() == 2);
  CHECK_THROWS_WITH(sb::split(x, 4, 1), mentions("equal parts"));
  CHECK_THROWS_WITH(sb::squeeze(x, 1), mentions("does not have extent 1"));
}
