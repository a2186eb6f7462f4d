# shellcheck shell=bash
# `./dev matrix`: runs legs side by side, each in a folder of its own, and prints a verdict for
# each. A leg is a function leg_NAME, which passes unless one of its commands fails.
: "${root:?}" "${build:?}"

# shellcheck source=tools/matrix/packaging.sh
source "$root/tools/matrix/packaging.sh"
# shellcheck source=tools/matrix/hosts.sh
source "$root/tools/matrix/hosts.sh"
# shellcheck source=tools/matrix/faults.sh
source "$root/tools/matrix/faults.sh"
# shellcheck source=tools/matrix/drivers.sh
source "$root/tools/matrix/drivers.sh"
# shellcheck source=tools/matrix/onnx.sh
source "$root/tools/matrix/onnx.sh"
# shellcheck source=tools/matrix/systems.sh
source "$root/tools/matrix/systems.sh"
# shellcheck source=tools/matrix/llm.sh
source "$root/tools/matrix/llm.sh"
# shellcheck source=tools/matrix/python.sh
source "$root/tools/matrix/python.sh"

# The longest first, so that the cores finish together.
ci_legs=(pocl python release aarch64 clang llm_fuzz onnx unused oracle fast_math kinds nvidia)
other_legs=(sanitizers newest slow torch_newest torch_oldest wheel sdist models torch intel oclgrind
  windows libcxx macos headers packaging git_url rusticl arm32 older_x86 optimized fuzz threads amd
  bench)

# The Debian packages of each leg, beyond the library's own.
declare -A leg_packages=(
  [aarch64]="g++-aarch64-linux-gnu qemu-user" [clang]=clang [fast_math]=clang
  [bench]=libbenchmark-dev [headers]="clang libdlpack-dev libmpich-dev pkg-config"
  [intel]=catch2 [oclgrind]="oclgrind catch2" [packaging]="git pkg-config" [pocl]=locales
  [release]="git libdlpack-dev libmpich-dev libopencv-core-dev pkg-config"
  [rusticl]="mesa-opencl-icd catch2 python3-venv" [sanitizers]=catch2 [threads]=catch2
  [onnx]=python3-venv [fuzz]="clang libclang-rt-dev libonnx-testdata"
  [amd]="clang-15 rocm-device-libs" [arm32]="g++-arm-linux-gnueabihf qemu-user"
  [python]="mpich python3-dev python3-venv" [wheel]="git libboost-tools-dev python3-dev python3-venv"
  [sdist]="git libboost-tools-dev python3-venv" [torch_newest]="python3-dev python3-venv"
  [windows]="g++-mingw-w64-x86-64-posix libz-mingw-w64-dev wine64 python3-venv"
  [libcxx]="clang libc++-dev libc++abi-dev python3-venv" [macos]=python3-venv
  [git_url]="git python3-dev python3-venv"
  [nvidia]=clang [older_x86]=qemu-user [llm_fuzz]="clang libclang-rt-dev"
)

warnings=(-Wall -Wextra -Wpedantic -Werror)
skipped=77

skip() {
  echo "$*"
  exit "$skipped"
}

# Succeeds if the command fails, and prints TEXT.
fails_with() {
  local output
  if output=$("${@:2}" 2>&1); then
    echo "this should have failed: ${*:2}"
    return 1
  fi
  grep -F -- "$1" <<<"$output" || { echo "$output" && return 1; }
}

# Makes these targets of the ordinary build, which the legs share.
build_targets() {
  flock "$build/matrix/lock" cmake --build "$build" --target "$@"
}

# Makes the folder `repository`, a git repository of these parts of the working tree. So a leg that
# fetches from it tests what is not yet committed too.
repository_of() {
  git init -q -b main repository
  (cd "$root" && cp -r "$@" "$OLDPWD/repository")
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.com commit -qm samebits
}

# Installs these packages of conda-forge in the folder `conda`.
conda_packages() {
  command -v micromamba >/dev/null || skip "it needs micromamba, to install $*"
  [[ -d conda/conda-meta ]] || micromamba create -y -q -p "$PWD/conda" -c conda-forge "$@"
}

run_leg() {
  local folder=$build/matrix/$1 status start=$SECONDS
  mkdir -p "$folder"
  rm -f "$folder/fine"
  set +e
  (
    set -ex
    cd "$folder"
    "leg_$1"
  ) >"$folder/log" 2>&1
  status=$?
  case $status in
    0) echo "passed   $1 ($((SECONDS - start)) s)" ;;
    "$skipped") echo "skipped  $1: $(grep -v '^+' "$folder/log" | tail -n 1)" ;;
    *)
      printf 'FAILED   %s; the end of %s:\n%s\n' "$1" "$folder/log" "$(tail -n 60 "$folder/log")"
      return
      ;;
  esac
  touch "$folder/fine"
}

matrix() {
  local leg legs=("$@") packages=() more
  case $* in
    "") legs=("${other_legs[@]}" "${ci_legs[@]}") ;;
    ci) legs=("${ci_legs[@]}") ;;
  esac
  for leg in "${legs[@]}"; do
    if ! declare -F "leg_$leg" >/dev/null; then
      echo "dev: there is no leg $leg; there are ${ci_legs[*]} ${other_legs[*]}" >&2
      return 2
    fi
    read -ra more <<<"${leg_packages[$leg]:-}"
    packages+=("${more[@]}")
  done
  configure "${packages[@]}"
  build=$(cd "$build" && pwd)
  for leg in "${legs[@]}"; do
    while (($(jobs -rp | wc -l) >= CMAKE_BUILD_PARALLEL_LEVEL)); do wait -n || true; done
    run_leg "$leg" &
  done
  wait
  for leg in "${legs[@]}"; do [[ -f $build/matrix/$leg/fine ]] || return 1; done
}
