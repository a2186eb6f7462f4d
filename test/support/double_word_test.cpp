// The 128-bit integers of 32-bit hosts, against the compiler's own.
#include <random>

#include "harness/exact_values.hpp"
#include "samebits/support/double_word.hpp"

using namespace test;

namespace {

__extension__ using unsigned_whole = unsigned __int128;

TEMPLATE_TEST_CASE("two words behave as 128 bits do", "", whole, unsigned_whole) {
  using ours = sb::detail::double_word<std::same_as<TestType, whole>>;
  const auto of = [](TestType x) {
    return ours(static_cast<u64>(x >> 64)) << 64 | static_cast<u64>(x);
  };
  const auto wrapped = [&](unsigned_whole x) { return of(static_cast<TestType>(x)); };
  std::mt19937_64 random(7);
  // Runs of ones, of any length at any place, make the carries and the ties.
  const auto draw = [&] {
    const unsigned_whole bits =
        random() % 2 == 0 ? ~unsigned_whole{0} : unsigned_whole{random()} << 64 | random();
    const unsigned_whole run = bits >> random() % 128 << random() % 128;
    return static_cast<TestType>(random() % 2 == 0 ? run : ~run);
  };
  int wrong = 0;
  for (int i = 0; i < 20'000; ++i) {
    const TestType a = draw();
    const TestType b = draw();
    const unsigned_whole x = a, y = b;
    const auto n = static_cast<int>(random() % 128);
    const auto real = static_cast<float>(a >> 1);
    const bool divides = b != 0 && b != ~TestType{0};
    const std::array agree{of(a) + of(b) == wrapped(x + y),
                           of(a) - of(b) == wrapped(x - y),
                           of(a) * of(b) == wrapped(x * y),
                           !divides || (of(a) / of(b) == of(a / b) && of(a) % of(b) == of(a % b)),
                           (of(a) & of(b)) == of(a & b),
                           (of(a) << n) == wrapped(x << n),
                           (of(a) >> n) == of(a >> n),
                           (of(a) <=> of(b)) == (a <=> b),
                           static_cast<s64>(of(a)) == static_cast<s64>(a),
                           ours(static_cast<s32>(a)) == of(static_cast<s32>(a)),
                           static_cast<float>(of(a)) == static_cast<float>(a),
                           static_cast<double>(of(a)) == static_cast<double>(a),
                           ours(real) == of(static_cast<TestType>(real))};
    wrong += static_cast<int>(std::count(agree.begin(), agree.end(), false));
  }
  CHECK(wrong == 0);
}

}  // namespace
