# shellcheck shell=bash
# Legs that vary the OpenCL implementation. They share the ordinary build.
: "${root:?}" "${build:?}"

# Sets `check`, the command that checks the devices with TEXT in their name.
choose_devices() {
  build_targets samebits-check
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

# Runs a command with Oclgrind, which exits with 0 whatever it finds. With its optimizer on, it
# cannot run saturating code.
under_oclgrind() {
  rm -f findings
  OCLGRIND_BUILD_OPTIONS=-cl-opt-disable SAMEBITS_DEVICE=Oclgrind oclgrind --check-api --data-races \
    --local-mem-size 32768 --log findings "$@"
  [[ ! -s findings ]] || { head -n 50 findings >&2 && return 1; }
}

# It computes on the caller's thread, so the caller's modes would reach its kernels.
leg_oclgrind() {
  choose_devices Oclgrind
  all_exact under_oclgrind "${check[@]}" --mode flush-to-zero
  all_exact under_oclgrind "${check[@]}" --other-paths --mode downward
  build_targets samebits-tests samebits-process
  under_oclgrind "$build/test/samebits-tests" "[oclgrind]"
  under_oclgrind --local-mem-size 16384 --max-wgsize 64 "$build/test/samebits-tests" "[small]"
  under_oclgrind "$build/test/process/samebits-process" statics
}

# It has no subnormals and no double: integers must run, and floats be refused with the reason.
leg_rusticl() {
  choose_devices rusticl
  RUSTICL_ENABLE=llvmpipe "${check[@]}" | tee report
  grep -c 'exact  *\(u\?int[0-9]*\|qs[0-9]*\) ' report | grep -x 11
  grep -q 'refused .*flushes subnormals' report
  grep -q 'refused .*has no double' report
}

# The runtime needs a newer C++ library than the one that the program would load.
leg_intel() {
  [[ $(uname -m) == x86_64 ]] || skip "it needs x86-64"
  conda_packages intel-opencl-rt
  choose_devices "Intel(R) OpenCL"
  local on_intel=(env OCL_ICD_VENDORS="$PWD/conda/etc/OpenCL/vendors" SAMEBITS_DEVICE="Intel(R) OpenCL"
    LD_PRELOAD="$PWD/conda/lib/libstdc++.so.6")
  all_exact "${on_intel[@]}" "${check[@]}"
  all_exact "${on_intel[@]}" "${check[@]}" --other-paths --mode flush-to-zero

  # Its queues run apart more readily than PoCL's, and its compiler is far newer.
  build_targets samebits-tests samebits-process
  "${on_intel[@]}" "$build/test/samebits-tests" --filenames-as-tags \
    "[#queues_test],[#threads_test],[#assign_test],[#lifetimes_test],[#user_names_test]"
  "${on_intel[@]}" "$build/test/samebits-tests" --filenames-as-tags \
    "[#float_test],[#norms_test],[#reductions_test]"
  "$root/test/process/scenarios.sh" "${on_intel[@]}" "$build/test/process/samebits-process"
}
