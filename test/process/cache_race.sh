#!/usr/bin/env bash
# Processes race for one disk cache, and then one finds no driver.
#   test/process/cache_race.sh SAMEBITS_EXAMPLES
set -euo pipefail
example=("$1" quantized_subtraction)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SAMEBITS_CACHE_DIR=$scratch/cache

# First alone, so that the race is for our cache and not for the driver's.
"${example[@]}"
rm -r "$SAMEBITS_CACHE_DIR"

racers=()
for _ in {1..8}; do
  "${example[@]}" &
  racers+=($!)
done
for racer in "${racers[@]}"; do wait "$racer"; done

# They leave one whole file, which the next process reads and so does not replace.
file=$(echo "$SAMEBITS_CACHE_DIR"/*)
ln "$file" "$scratch/link"
"${example[@]}"
[[ $file == *.bin && $file -ef $scratch/link ]]

unset OCL_ICD_FILENAMES
if OCL_ICD_VENDORS=$scratch "${example[@]}" 2>"$scratch/message"; then exit 1; fi
grep "no OpenCL device was found" "$scratch/message"
