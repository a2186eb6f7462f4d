# shellcheck shell=bash
# Legs for other operating systems and C++ libraries.
: "${root:?}" "${build:?}"

# Builds samebits-check and samebits-run in `programs`, with these arguments of CMake.
build_programs() {
  cmake -S "$root" -B programs -G Ninja "$@"
  cmake --build programs --target samebits-check samebits-run samebits-language-model
}

# The host's packages of headers serve. Wine passes OpenCL's calls on to PoCL, but hides its double.
leg_windows() {
  [[ $(uname -m) == x86_64 ]] || skip "it needs x86-64"
  local compiler=x86_64-w64-mingw32-g++-posix
  export WINEPREFIX=$PWD/wine WINEDEBUG=-all LC_ALL=C.UTF-8 PATH=$PATH:/usr/lib/wine

  # A user may include the system's headers before ours, or after.
  printf '#include <%s>\n' windows.h samebits/{samebits,onnx,llm,npy}.hpp intrin.h |
    "$compiler" -std=c++20 -fsyntax-only -DSAMEBITS_COMPILED -I "$root/include" \
      -idirafter /usr/include -xc++ -

  build_programs -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER="$compiler" \
    -DCMAKE_CXX_FLAGS="-idirafter /usr/include" -DCMAKE_EXE_LINKER_FLAGS=-static \
    -DCMAKE_PREFIX_PATH=/usr -DBoost_DIR="$(sed -n 's/^Boost_DIR:PATH=//p' "$build/CMakeCache.txt")" \
    -DCMAKE_LIBRARY_ARCHITECTURE=x86_64-linux-gnu -DCMAKE_DISABLE_FIND_PACKAGE_{Catch2,MPI}=ON \
    -DOpenCL_LIBRARY=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/opencl.dll \
    -DZLIB_LIBRARY=/usr/x86_64-w64-mingw32/lib/libz.a \
    -DZLIB_INCLUDE_DIR=/usr/x86_64-w64-mingw32/include

  local check=(wine64 programs/tools/check/samebits-check.exe)
  in_every_mode "${check[@]}" --only reference
  exact_but_for_double "${check[@]}" --no-speed --only "Portable Computing Language"

  printf '#!/bin/sh\nexec wine64 "%s" "$@"\n' "$PWD/programs/tools/run/samebits-run.exe" >run
  chmod +x run
  python3 -m venv venv
  install_onnx venv/bin/python pytest
  export SAMEBITS_RUN=$PWD/run
  venv/bin/python -m pytest -q -p no:cacheprovider "$root/test/onnx/command_line_test.py"
  real_models "cpu,Portable Computing Language" minilm squeezenet
  same_reply_as_here wine64 programs/examples/samebits-language-model.exe
}

# Runs this build of the example on SmolLM2, and the ordinary one. Their lines must be equal.
same_reply_as_here() {
  local prompt=(504 3575 282 4649 314) folder
  folder=$(venv/bin/python -c 'import huggingface_hub as hub
print(hub.snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct",
                            allow_patterns=["config.json", "model.safetensors"]))')
  build_targets samebits-language-model
  "$build/examples/samebits-language-model" "$folder" "${prompt[@]}" | tee here
  "$@" "$folder" "${prompt[@]}" | diff --strip-trailing-cr here -
}

# On PoCL alone: Mesa's Clover throws one of libstdc++'s exceptions as it loads, and libc++abi
# crashes in destroying that.
leg_libcxx() {
  export OCL_ICD_VENDORS=pocl.icd
  build_programs -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS=-stdlib=libc++
  local check=(programs/tools/check/samebits-check --no-speed)
  "${check[@]}" --only reference
  all_exact "${check[@]}" --only "Portable Computing Language"
  python3 -m venv venv
  install_onnx venv/bin/python pytest
  export SAMEBITS_RUN=$PWD/programs/tools/run/samebits-run
  venv/bin/python -m pytest -q -p no:cacheprovider "$root/test/onnx/command_line_test.py"
  real_models cpu minilm squeezenet
  same_reply_as_here programs/examples/samebits-language-model
}

# Zig's clang has macOS's headers, libc++ and the list of what its system library exports. So the
# link shows that no call is missing. Nothing is run, and OpenCL and zlib are stand-ins.
leg_macos() {
  local target source
  conda_packages xtensor=0.27 libboost-headers=1.91
  python3 -m venv venv
  venv/bin/pip install --quiet ziglang==0.17.1
  mkdir -p headers
  ln -sf /usr/include/{CL,nlohmann,protozero,zconf.h,zlib.h} headers
  ln -sfn /usr/include/CL headers/OpenCL
  printf 'extern "C" void %s() {}\n' crc32 inflate inflateEnd inflateInit2_ >zlib.cpp
  printf '#include "%s"\n' "$root"/tools/check/{*_programs,devices,digests,main}.cpp >check.cpp
  for target in x86_64 aarch64; do
    local compile=(venv/bin/python -m ziglang c++ -target "$target-macos.13.3" -std=c++20 -O0 -g0
      -fno-sanitize=undefined -Wall -Werror -I "$root/include" -isystem conda/include
      -isystem headers -DSAMEBITS_COMPILED{,_DTYPES})
    rm -rf "$target"
    mkdir "$target"
    for source in "$root"/src/*.cpp "$root/python/src/opencl_loader.cpp" zlib.cpp; do
      "${compile[@]}" -c "$source" -o "$target/$(basename "$source").o"
    done
    "${compile[@]}" check.cpp "$target"/*.o -o "$target/samebits-check"
    "${compile[@]}" "$root/tools/run/main.cpp" "$target"/*.o -o "$target/samebits-run"
  done
}
