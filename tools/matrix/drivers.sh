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

# The same on a device without double.
exact_but_for_double() {
  "$@" | tee report
  grep -q ' 65 exact, 8 refused, 0 wrong' report
  grep -c '^  refused  double ' report | grep -x 8
}

# Runs the test cases that have TAG. Any further arguments are a command that runs each program.
with_tag() {
  local folder folders
  folders=$(cd "$root/test" && grep -rlF "[$1]" --include '*_test.cpp' | xargs dirname | sort -u)
  for folder in $folders; do
    build_targets "samebits-test-${folder//\//-}"
    "${@:2}" "$build/test/samebits-test-${folder//\//-}" "[$1]"
  done
}

on_other_paths() {
  all_exact "${check[@]}" --other-paths --mode flush-to-zero
  all_exact "${check[@]}" --flushing
}

# All of the ordinary build's tests, with the driver's optimizer.
leg_slow() {
  SAMEBITS_BUILD_DIR=$build flock "$build/matrix/lock" "$root/dev" test --all
  choose_devices "Portable Computing Language"
  on_other_paths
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
  POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable on_other_paths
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
  with_tag oclgrind under_oclgrind
  with_tag small under_oclgrind --local-mem-size 16384 --max-wgsize 64
  build_targets samebits-process
  under_oclgrind "$build/test/process/samebits-process" statics
}

# It has no subnormals, no fma and no double.
leg_rusticl() {
  export RUSTICL_ENABLE=llvmpipe SAMEBITS_DEVICE=rusticl
  choose_devices rusticl
  exact_but_for_double "${check[@]}" --mode downward
  with_tag flushing
  python3 -m venv venv
  install_onnx venv/bin/python
  real_models cpu,rusticl minilm_short
}

# No such card is at hand, so this shows only that the kernels compile and link, with the built-in
# functions that AMD's driver has. The first flushes subnormals.
leg_amd() {
  local kernel libraries
  libraries=$(dirname "$(dpkg -L rocm-device-libs | grep /ockl.bc)")
  build_targets samebits-gpu-kernels
  rm -f gfx*
  "$build/tools/check/samebits-gpu-kernels"
  for kernel in gfx803-*.cl gfx1030-*.cl; do
    clang-15 --target=amdgcn-amd-amdhsa -mcpu="${kernel%-*}" --rocm-device-lib-path="$libraries" \
      -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -O2 -w -c "$kernel"
  done
  nm --undefined-only gfx*.o | tee undefined
  if grep -q ' U ' undefined; then return 1; fi
}

# Only NVIDIA's driver runs these kernels, but their faults of syntax show without one. That driver
# takes the word `asm`.
leg_nvidia() {
  build_targets samebits-gpu-kernels
  rm -f sm_*
  "$build/tools/check/samebits-gpu-kernels"
  grep -l mma.sync sm_80-*.cl |
    xargs clang --target=nvptx64--nvidiacl -cl-std=CL1.2 -cl-no-stdinc -include opencl-c.h \
      -Dasm=__asm__ -w -fsyntax-only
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
  build_targets all
  "${on_intel[@]}" ctest --test-dir "$build" --output-on-failure \
    -R '^((queues|threads|assign|lifetimes|user_names|float|norms|reductions)_test|process-scenarios)'
}
