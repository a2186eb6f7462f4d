# shellcheck shell=bash
# Legs that get samebits as a user would.
: "${root:?}" "${build:?}"
declare -a warnings

# Builds the consumer project in FOLDER with the remaining CMake arguments, and runs PROGRAM.
consume() {
  cmake -S consumer -B "$1" "${@:3}"
  cmake --build "$1" -j 1
  "$1/$2"
}

consume_without_cmake() {
  c++ -std=c++20 "${warnings[@]}" consumer/{on_device,model}.cpp "$@" -o by_hand
  ./by_hand
}

leg_packaging() {
  local flags
  outside=$(mktemp -d)
  trap 'rm -rf "$outside"' EXIT
  cd "$outside" || return
  cp -r "$root/test/consumer" .

  # An install, moved after it was made.
  cmake -S "$root" -B library -DSAMEBITS_BUILD_TESTS=OFF -DSAMEBITS_BUILD_RUN=OFF
  cmake --install library --prefix "$PWD/first"
  mv first installed
  consume from_install on_device -DCMAKE_PREFIX_PATH="$PWD/installed"

  # Unoptimised, since the tests have built it with its own flags already.
  consume compiled with_compiled -DCMAKE_PREFIX_PATH="$PWD/installed" -DCOMPILED=ON \
    -DSAMEBITS_COMPILED_FLAGS=-O0

  (cd library && cpack)
  mkdir unpacked
  tar -xf library/samebits-*.tar.gz -C unpacked --strip-components 1
  consume from_archive on_device -DCMAKE_PREFIX_PATH="$PWD/unpacked"

  repository_of CMakeLists.txt cmake examples include kernels src test tools
  consume fetched on_device -DSAMEBITS_URL="file://$PWD/repository"
  [[ ! -e fetched/_deps/samebits-build/test && ! -e fetched/_deps/samebits-build/tools ]]

  read -ra flags < <(PKG_CONFIG_PATH=installed/share/pkgconfig pkg-config --cflags --libs samebits)
  consume_without_cmake "${flags[@]}"
  consume_without_cmake -I "$root/include" -lOpenCL
  consume_without_cmake -I "$root/include" -DSAMEBITS_COMPILED consumer/backends.cpp -lOpenCL

  # As if there were no OpenCL: CMake does not find it, and its headers do not compile.
  mkdir -p poisoned/CL
  echo '#error "samebits/cpu.hpp includes OpenCL"' | tee poisoned/CL/{cl,cl_platform,opencl}.h
  consume no_opencl on_cpu -DCMAKE_PREFIX_PATH="$PWD/installed" \
    -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON -DCMAKE_CXX_FLAGS="-I$PWD/poisoned"
}

# The frozen program of release VERSION, built with the headers of its COMMIT and run with the
# remaining arguments, fills a disk cache. Built with today's, it must take from there every program
# that it still needs, and replace none.
check_release() {
  local file
  git -C "$root" cat-file -e "$2" || skip "it needs commit $2, which this clone lacks"
  rm -rf "$1" cache before
  mkdir "$1"
  git -C "$root" archive "$2" README.md docs include | tar -x -C "$1"
  g++ -std=c++20 "${warnings[@]}" -I "$1/include" "$root/test/release/$1/main.cpp" -lOpenCL -o old
  build_targets "samebits-released-$1"

  export SAMEBITS_CACHE_DIR=$PWD/cache
  ./old "${@:3}"
  cp -al cache before
  "$build/test/release/samebits-released-$1"
  for file in before/*.bin; do [[ $file -ef cache/${file#before/} ]]; done
}

leg_release() {
  check_release 0.1.0 decb658 --as-released
  check_release 0.2.0 6269e81

  # All the C++ of its manual compiles with today's headers.
  local compile=(g++ -std=c++20 -fsyntax-only -Wno-return-type -DSAMEBITS_COMPILED
    "-I$root/include" -I/usr/include/opencv4 "-I$(pkg-config --variable=includedir mpich)")
  cmake -DMANUAL="$PWD/0.2.0" -DCOMPILE="$(IFS=';' && echo "${compile[*]}")" \
    -DOUTPUT=snippets.cpp -P "$root/cmake/snippets.cmake"
}

# Each header is the only one of a source file. xargs goes on after a failure, and reports it.
# Those of the importer would each instantiate every operator for every dtype, which <onnx.hpp>
# does once for them all.
leg_headers() {
  local check=(xargs -0 -I HEADER clang++ -std=c++20 "${warnings[@]}" -fsyntax-only
    -I "$root/include" -isystem "$(pkg-config --variable=includedir mpich)" -include HEADER -xc++ /dev/null)
  find "$root/include" -name '*.hpp' -not -path '*/onnx/*' -not -path '*/llm/*' \
    -not -name windows.hpp -not -name mingw.hpp -print0 | "${check[@]}"
  find "$root"/include/samebits/{onnx,llm} -name '*.hpp' -print0 | "${check[@]}" -DSAMEBITS_COMPILED
}
