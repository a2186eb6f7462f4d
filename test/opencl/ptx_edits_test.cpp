// The edits of NVIDIA's binaries.
#include "samebits/opencl/ptx_edits.hpp"

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using namespace sb::detail;

TEST_CASE("Hopper's instructions are uncovered, or else refused") {
  CHECK(with_hopper_instructions(".target sm_90, texmode\n//samebits:sm_90a fence;\n// note\n") ==
        ".target sm_90a, texmode\nfence;\n// note\n");
  CHECK_THROWS_AS(with_hopper_instructions(".target sm_90\nret;\n"), hopper_refused);
  CHECK_THROWS_AS(with_hopper_instructions(".target sm_100\n//samebits:sm_90a fence;\n"),
                  hopper_refused);
}

TEST_CASE("a negation under two maxima is hidden from NVIDIA's assembler") {
  const std::string negation = "\tneg.s32 \t%r2, %r1;\n";
  const std::string first = "\tmax.s32 \t%r4, %r3, %r2;\n";
  const std::string risky = negation + first + "\tmax.s32 \t%r6, %r4, %r5;\n";
  CHECK(risks_lost_negation(risky));
  CHECK_FALSE(risks_lost_negation(negation + first + "\tmax.s32 \t%r6, %r40, %r5;\n"));
  CHECK_FALSE(risks_lost_negation(with_negations_hidden(risky)));
  CHECK_THAT(with_negations_hidden(risky), mentions("sub.s32 %r2, zero, %r1; }\n" + first));
}

TEST_CASE("the extremes of negated integers keep their signs") {
  const auto x = host::noise<s32>({64, 16}, 1);
  const auto y = host::noise<s32>({64, 16}, 2);
  const auto z = host::noise<s32>({64, 16}, 3);
  check({{"maximum", sb::maximum(sb::maximum(-x, y), z)},
         {"minimum", sb::minimum(sb::minimum(-x, -y), z)},
         {"max", sb::max(-host::noise<s32>({4100, 16}), {1})}});
}
