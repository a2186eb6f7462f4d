#!/usr/bin/env bash
# Prints the least time of three that $CXX takes at -O2 over each of a user's files, and over one
# that only includes Boost.Compute and xtensor.
set -euo pipefail
cd "$(dirname "$0")"

seconds() {
  local TIMEFORMAT=%R
  for _ in 1 2 3; do
    time "${CXX:-g++}" -std=c++20 -O2 -I ../../include -c -o /dev/null "$@"
  done 2>&1 | sort -n | sed -n 1p
}

echo "only the dependencies:                $(seconds dependencies.cpp) s"
echo "five operators, header-only:          $(seconds five_operators.cpp) s"
echo "ten expressions, header-only:         $(seconds ten_expressions.cpp) s"
echo "ten expressions, beside the backends: $(seconds ten_expressions.cpp -DSAMEBITS_COMPILED) s"
