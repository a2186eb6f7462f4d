# shellcheck shell=bash
# Legs that vary the host: its compiler, flags, processor and libraries.
: "${root:?}"
declare -a warnings

float_modes=(flush-to-zero upward downward toward-zero)

# Builds samebits-check without OpenCL, as `check`, with this compiler and these flags.
build_reference() {
  printf '#include "%s"\n' "$root"/tools/check/{main,no_devices,digests,*_programs}.cpp >check.cpp
  "$@" -std=c++20 "${warnings[@]}" -I "$root/include" check.cpp -pthread -o check
}

# Runs a samebits-check command as it is, and then under each of a caller's floating-point modes.
in_every_mode() {
  local mode
  "$@" --no-speed
  for mode in "${float_modes[@]}"; do "$@" --no-speed --mode "$mode"; done
}

leg_optimized() {
  build_reference g++ -O3 -march=native -ffp-contract=fast
  in_every_mode ./check
}

# Processors that have AVX2 with no VNNI, and no AVX at all.
leg_older_x86() {
  build_reference g++ -O2
  qemu-x86_64 -cpu Haswell-noTSX ./check --no-speed
  qemu-x86_64 -cpu Nehalem ./check --no-speed
}

# Some warnings come only from the optimiser.
leg_bench() {
  SAMEBITS_BUILD_DIR=$PWD "$root/dev" bench --benchmark_filter=device/size/2.10/
}

leg_clang() {
  clang++ -std=c++20 -O2 -I "$root/include" "$root/test/process/slow_paths.cpp" -o slow_paths
  ./slow_paths
  build_reference clang++ -O2 -march=native -ffp-contract=fast
  in_every_mode ./check
}

# Here g++ fuses a * b + c with no flag but -O2, and char is unsigned. The host's Boost and
# xtensor serve, since they are only headers.
leg_aarch64() {
  build_reference aarch64-linux-gnu-g++ -O2 -static -idirafter /usr/include
  in_every_mode qemu-aarch64 ./check
  qemu-aarch64 -cpu cortex-a53 ./check --no-speed # It has no sdot.
}

# Here there is no __int128, a pointer has 32 bits, and the C library works out each fma. g++ notes
# wherever its version 7 changed how an argument is passed.
leg_arm32() {
  local compile=(arm-linux-gnueabihf-g++ -idirafter /usr/include -Wno-psabi)
  build_reference "${compile[@]}" -O2 -mfpu=neon -static
  in_every_mode qemu-arm ./check
  compile+=(-std=c++20 "${warnings[@]}" -I "$root/include")
  "${compile[@]}" -static "$root/test/process/small_host.cpp" -o small_host
  qemu-arm ./small_host
  printf '#include <samebits/%s.hpp>\n' samebits onnx llm npy | "${compile[@]}" -fsyntax-only -xc++ -
}

leg_fast_math() {
  local compiler flag
  echo '#include <samebits/cpu.hpp>
        int main() { samebits::cpu().eval(samebits::arange<float>(3) + 1); }' >user.cpp
  for compiler in g++ clang++; do
    for flag in -ffast-math -Ofast -ffinite-math-only; do
      fails_with "samebits needs IEEE 754 arithmetic" \
        "$compiler" -std=c++20 "$flag" -I "$root/include" -E user.cpp -o /dev/null
    done
  done
  # Clang announces this part with no macro, so it is refused at run time.
  clang++ -std=c++20 -O1 -funsafe-math-optimizations -I "$root/include" user.cpp -o user
  fails_with "compiled with a part of -ffast-math" ./user
}

# Builds all tests and examples with these CMake arguments, and runs them.
run_suite() {
  cmake -S "$root" -B suite "$@"
  cmake --build suite
  ctest --test-dir suite --output-on-failure -j "$CMAKE_BUILD_PARALLEL_LEVEL"
}

# That Catch2 needs a newer C++ library than the compiler's own.
leg_newest() {
  conda_packages xtensor=0.27 libboost-devel=1.91 catch2=3
  run_suite -DCMAKE_PREFIX_PATH="$PWD/conda" -DCMAKE_BUILD_RPATH="$PWD/conda/lib" \
    -DCMAKE_CXX_STANDARD_LIBRARIES="$PWD/conda/lib/libstdc++.so.6"
  grep -c "^\(Boost\|xtensor\|Catch2\)_DIR:PATH=$PWD/conda/" suite/CMakeCache.txt | grep -x 3
}

# On PoCL alone: Mesa leaks when it is merely loaded, from a module that cannot be named.
leg_sanitizers() {
  export OCL_ICD_VENDORS=pocl.icd
  export ASAN_OPTIONS=allocator_may_return_null=1 # A test asks for too much on purpose.
  # PoCL's compiler replaces its thread's signal stack, which the sanitizer then fails to unmap.
  ASAN_OPTIONS+=:use_sigaltstack=0
  # g++ 12's leak checker can misjudge where a driver's thread-local data lies, and crash there.
  ASAN_OPTIONS+=:intercept_tls_get_addr=0
  ASAN_OPTIONS+=:detect_stack_use_after_return=1
  export LSAN_OPTIONS=suppressions=$root/tools/matrix/driver_leaks.txt
  run_suite -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"
}

leg_threads() {
  g++ -std=c++20 -g1 -fsanitize=thread -I "$root/include" -I "$root/test" \
    "$root"/test/{harness/{main,compare,devices},opencl/threads_test}.cpp -lOpenCL -o threads
  TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" ./threads
}

# A program compiles only what it calls. The object shows what is compiled. Specializing a template
# is an error once that is instantiated, which shows work that leaves no trace there.
leg_unused() {
  cat "$root/bench/compile_time/five_operators.cpp" - >five.cpp <<'END'
template <>
sb::detail::node_ptr sb::detail::any_cast<>(const any_expr&, any_dtype, std::optional<overflow>,
                                            std::optional<rounding>);
END
  g++ -std=c++20 -I "$root/include" -c five.cpp
  nm -C five.o >symbols
  grep -c detail::fuser symbols
  local unused='product_worker|gpu_product_writer|write_(scan|order|fourier)|constant_folding'
  unused+='|fixed16_|quantized_(writer|loops)|gradients::'
  if grep -E "$unused" symbols; then return 1; fi
}
