# shellcheck shell=bash
# `./dev wheel`: a source archive that needs only a compiler, and from it a manylinux wheel.
: "${root:?}" "${build:?}"

# Copies the headers that we use, with their licences, from Debian's packages into FOLDER.
bundle_dependencies() {
  local package used
  mkdir -p "$1"/{include,licenses}
  mapfile -t used < <(grep -rhoP '#include <\Kboost/[^>]+' "$root"/{include,python/src,tools} | sort -u)
  bcp --boost=/usr/include "${used[@]}" "$1/include" >/dev/null
  cp -rL /usr/include/{xtensor,xtl,protozero,nlohmann,CL} "$1/include"
  for package in boost xtensor xtl protozero nlohmann CL/cl.h; do
    package=$(dpkg-query -S "/usr/include/$package" | sed 's/[:,].*//')
    cp -L "/usr/share/doc/$package/copyright" "$1/licenses/$package.txt"
  done
}

# A wheel runs on no older a glibc than it was linked with, and conda-forge has an old one.
choose_toolchain() {
  local tools=$build/wheel/toolchain arch
  arch=$(uname -m)
  if ! command -v micromamba >/dev/null; then
    echo "dev: without micromamba, the wheel needs a system as new as this one" >&2
    python=${PYTHON:-python3}
    return
  fi
  [[ -d $tools/conda-meta ]] || micromamba create -y -q -p "$tools" -c conda-forge python=3.12 \
    "gxx_impl_linux-${arch/x86_/}=12" "sysroot_linux-${arch/x86_/}=2.28"
  python=${PYTHON:-$tools/bin/python}
  export CXX=$tools/bin/$arch-conda-linux-gnu-g++
  export LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL"
}

# Writes both to FOLDER.
make_wheel() (
  local python work=$build/wheel
  choose_toolchain
  rm -rf "$work"/{source,built,venv}
  mkdir -p "$work/source" "$1"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null -T - --ignore-failed-read -c | tar -C "$work/source" -x
  bundle_dependencies "$work/source/third_party"

  "$python" -m venv "$work/venv"
  export PATH=$work/venv/bin:$PATH
  pip install --quiet auditwheel build patchelf
  python -m build --outdir "$work/built" "$work/source"
  auditwheel repair --wheel-dir "$1" "$work"/built/*.whl
  cp "$work"/built/*.tar.gz "$1"
  ls -l "$1"
)
