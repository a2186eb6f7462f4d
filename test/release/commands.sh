#!/usr/bin/env bash
# The commands of ./dev and the options of samebits-check that the releases had.
#   test/release/commands.sh DEV SAMEBITS_CHECK
set -euxo pipefail
dev=$1
check=$2

# Each command starts by configuring a build. With this CMake it gets that far and no further.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf '#!/bin/sh\nexit 42\n' >"$scratch/cmake"
chmod +x "$scratch/cmake"
for command in demo test bench compare sweep check matrix lint run networks bench-{python,mpi}; do
  status=0
  PATH=$scratch:$PATH SAMEBITS_NO_INSTALL=1 SAMEBITS_BUILD_DIR=$scratch "$dev" "$command" || status=$?
  ((status == 42))
done

"$check" --help | grep usage
"$check" --only reference --no-speed --other-paths --flushing --locale C --mode flush-to-zero \
  --mode upward --mode downward --mode toward-zero | grep ' exact, 0 refused, 0 wrong'
