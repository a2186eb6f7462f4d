#!/usr/bin/env bash
# Plays each scenario of scenarios.cpp in a process of its own.
#   test/process/scenarios.sh COMMAND...
set -euxo pipefail
play=(timeout 300 "$@")

for _ in {1..8}; do "${play[@]}" first-use; done
"${play[@]}" fork
"${play[@]}" fork-with-helpers
"${play[@]}" huge-values
"${play[@]}" oracle-memory
# Unoptimised kernels need more stack than this one leaves them.
[[ -v SAMEBITS_QUICK_TESTS ]] || "${play[@]}" long-rows

# With no cache, PoCL is still compiling the kernel as the process ends.
for scenario in statics statics-of-a-thread exit-from-a-{thread,bystander} exit-with-a-backend; do
  POCL_KERNEL_CACHE=0 "${play[@]}" "$scenario"
done
