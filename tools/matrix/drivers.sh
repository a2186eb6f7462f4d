# shellcheck shell=bash
# Legs that vary the OpenCL implementation. They share the ordinary build of samebits-check.
: "${build:?}"

# Sets `check`, the command that checks the devices with TEXT in their name.
choose_devices() {
  flock "$build/matrix/lock" cmake --build "$build" --target samebits-check
  check=("$build/tools/check/samebits-check" --no-speed --only "$1")
}

# Runs a samebits-check command, which must refuse nothing.
all_exact() {
  "$@" | tee report
  grep -q ' exact, 0 refused, 0 wrong' report
}

leg_pocl() {
  choose_devices "Portable Computing Language"
  mkdir -p locales
  localedef -i de_DE -f UTF-8 locales/de_DE.UTF-8
  # An empty cache, so that the driver's compiler runs under the caller's mode and locale too.
  export POCL_CACHE_DIR=$PWD/cache
  rm -rf "$POCL_CACHE_DIR"
  LOCPATH=$PWD/locales all_exact "${check[@]}" --locale de_DE.UTF-8 --mode upward
  in_every_mode all_exact "${check[@]}"
  all_exact "${check[@]}" --other-paths --mode flush-to-zero
  LOCPATH=$PWD/locales in_every_mode "${check[@]}" --only reference --locale de_DE.UTF-8
}

# Oclgrind exits with 0 whatever it finds. With its optimizer on, it cannot run saturating code.
under_oclgrind() {
  rm -f findings
  OCLGRIND_BUILD_OPTIONS=-cl-opt-disable all_exact oclgrind --check-api --data-races \
    --log findings "${check[@]}" "$@"
  [[ ! -s findings ]] || { head -n 50 findings && return 1; }
}

# It computes on the caller's thread, so the caller's modes would reach its kernels.
leg_oclgrind() {
  choose_devices Oclgrind
  under_oclgrind --mode flush-to-zero
  under_oclgrind --other-paths --mode downward
}

# It has no subnormals and no double: integers must run, and floats be refused with the reason.
leg_rusticl() {
  choose_devices rusticl
  RUSTICL_ENABLE=llvmpipe "${check[@]}" | tee report
  grep -c 'exact  *\(u\?int[0-9]*\|qs[0-9]*\) ' report | grep -x 8
  grep -q 'refused .*flushes subnormals' report
  grep -q 'refused .*has no double' report
}

# The runtime needs a newer C++ library than the one that the program would load.
leg_intel() {
  [[ $(uname -m) == x86_64 ]] || skip "it needs x86-64"
  conda_packages intel-opencl-rt
  choose_devices "Intel(R) OpenCL"
  check=(env OCL_ICD_VENDORS="$PWD/conda/etc/OpenCL/vendors"
    LD_PRELOAD="$PWD/conda/lib/libstdc++.so.6" "${check[@]}")
  all_exact "${check[@]}"
  all_exact "${check[@]}" --other-paths --mode flush-to-zero
}
