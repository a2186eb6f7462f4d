# shellcheck shell=bash
# `./dev wheel`: a source archive that needs only a compiler, and from it a manylinux wheel.
: "${root:?}" "${build:?}"

# Copies the headers that we use, with their licences, from Debian's packages into FOLDER.
bundle_dependencies() {
  local package used
  mkdir -p "$1"/{include,licenses}
  mapfile -t used < <(grep -rhoP '#include <\Kboost/[^>]+' "$root"/{include,python/src,tools} | sort -u)
  # bcp follows Boost's includes into the system's headers too.
  bcp --boost=/usr/include "${used[@]}" "$1/include" &>/dev/null
  find "$1/include" -mindepth 1 -maxdepth 1 -not -name boost -exec rm -r {} +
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
  rm -f "$tools"/lib/gcc/*/*/specs # It would write this folder into the module, as a path to search.
  python=${PYTHON:-$tools/bin/python}
  export CXX=$tools/bin/$arch-conda-linux-gnu-g++
  export LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL"
}

# Writes the source archive to FOLDER.
make_source_archive() {
  local work=$build/wheel
  rm -rf "$work"/{source,venv}
  mkdir -p "$work/source" "$1"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null -T - --ignore-failed-read -c | tar -C "$work/source" -x
  bundle_dependencies "$work/source/third_party"
  "${python:-python3}" -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet auditwheel build patchelf
  "$work/venv/bin/python" -m build --sdist --outdir "$1" "$work/source"
}

# Writes that archive to FOLDER, and the wheel that it builds.
make_wheel() (
  local python made=$build/wheel/made
  choose_toolchain
  rm -rf "$made"
  make_source_archive "$made"
  export PATH=$build/wheel/venv/bin:$PATH
  pip wheel --no-deps --no-cache-dir --wheel-dir "$made" "$made"/*.tar.gz
  auditwheel repair --wheel-dir "$1" "$made"/*.whl
  cp "$made"/*.tar.gz "$1"
  ls -l "$1"
)
