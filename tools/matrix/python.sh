# shellcheck shell=bash
# Legs that install the Python package, and test it outside the checkout.
: "${root:?}" "${build:?}"

# The tests that download models, but for SmolLM2.
tests_with_models=("$root"/python/tests/{examples,clients}_test.py)

# The tests of samebits.torch. The quick ones need no models, and build few kernels.
pytorch_tests=$root/python/tests/pytorch
quick_pytorch_tests=("$pytorch_tests"/{meaning,escapes,cuda,compile}_test.py)
pytorch_packages=(accelerate expecttest hypothesis pytest sentence-transformers timm)

# Runs the tests with this Python, and these arguments.
python_tests() {
  PYTHONDONTWRITEBYTECODE=1 "$1" -m pytest -q -p no:cacheprovider "${@:2}"
}

# The package is linked with the library of the ordinary build.
leg_python() {
  rm -rf venv
  python3 -m venv venv
  build_targets samebits_compiled
  venv/bin/pip install --quiet "${root}[llm]" --config-settings "cmake.define.SAMEBITS_PREBUILT=$build" \
    gguf hypothesis matplotlib mpi4py mypy==1.11.2 numpy==2.2.6 onnx==1.24.0 onnxruntime openai \
    pytest safetensors tqdm
  ln -s /usr/lib/*/libmpich.so.12 venv/lib/libmpi.so.12  # The name that mpi4py's wheel needs.
  export LD_LIBRARY_PATH=$PWD/venv/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

  venv/bin/samebits --version

  # Its stubs exist only once it is built, so mypy reads the installed copy.
  rm -rf typed
  mkdir typed
  cp -r venv/lib/python*/site-packages/samebits "$root"/{bench,python/{examples,generate.py}} \
    "$root"/tools/{llm,onnx}/*.py typed
  (cd typed && ../venv/bin/mypy --config-file "$root/pyproject.toml" ./*)

  POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable python_tests venv/bin/python "$root/python/tests" \
    "${tests_with_models[@]/#/--ignore=}"

  venv/bin/pip install --quiet torch
  POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable python_tests venv/bin/python "${quick_pytorch_tests[@]}"
}

# The package is built whole, as a user's pip does it.
leg_git_url() {
  rm -rf repository wheel venv
  repository_of .gitignore CMakeLists.txt README.md pyproject.toml cmake include python src tools
  python3 -m venv venv
  venv/bin/pip wheel --quiet --no-deps --no-cache-dir -w wheel "git+file://$PWD/repository"
  rm -rf repository
  venv/bin/pip install --quiet wheel/*.whl
  venv/bin/python -c 'import samebits as sb; assert sb.cpu().item(sb.arange(4).sum()) == 6'
}

# Makes the package in `dist` with this function of tools/wheel.sh, and goes to a folder outside the
# checkout. Its `conda` gets the remaining arguments.
package_and_leave() {
  rm -rf dist
  (build=$PWD "$1" "$PWD/dist")
  dist=$PWD/dist
  outside=$(mktemp -d)
  trap 'rm -rf "$outside"' EXIT
  cd "$outside" || return
  conda_packages "${@:2}"
}

leg_sdist() {
  fails_with "apt install libboost-dev libxtensor-dev" cmake -S "$root/python" -B lacking \
    -DCMAKE_DISABLE_FIND_PACKAGE_{Boost,xtensor}=ON

  package_and_leave make_source_archive python=3.10 pip gxx
  CXX=$PWD/conda/bin/g++ conda/bin/python -m pip install --quiet --no-cache-dir "$dist"/*.tar.gz
  conda/bin/samebits check --only reference
}

leg_wheel() {
  package_and_leave make_wheel python=3.13
  conda/bin/python -m venv venv
  venv/bin/pip install --quiet "$dist"/*-cp312-abi3-manylinux_2_2[0-8]_*.whl
  venv/bin/samebits check --no-speed
  if readelf -d venv/lib/*/site-packages/samebits/_core.abi3.so | grep PATH; then return 1; fi
  venv/bin/pip install --quiet abi3audit auditwheel
  venv/bin/auditwheel show "$dist"/*.whl
  venv/bin/abi3audit --strict "$dist"/*.whl

  # The examples get the newest of their packages, which the tests' own would hold back.
  venv/bin/pip install --quiet "$(echo "$dist"/*.whl)[examples]" hypothesis pytest
  python_tests venv/bin/python "$root/python/tests/examples_test.py"
  venv/bin/pip install --quiet "$(echo "$dist"/*.whl)[test]"
  python_tests venv/bin/python "$root/python/tests" --ignore "$root/python/tests/examples_test.py"
  language_model_example venv/bin/python
}

# The tests that need PyTorch. The package is built from the checkout, for conda-forge's Python.
leg_torch() {
  conda_packages pytorch-cpu pip
  conda/bin/python -m pip install --quiet "${root}[torch,llm]" gguf hypothesis pytest \
    'optimum[onnxruntime]' sentence-transformers 'lm_eval[api,hf]' openai
  python_tests conda/bin/python \
    "$root"/python/tests/{torch,gradient_torch,optimum,package,llm_transformers,harness}_test.py
}

# samebits.torch on the newest PyTorch that is known to work.
leg_torch_newest() {
  rm -rf venv
  python3 -m venv venv
  venv/bin/pip install --quiet "$root" 'torch==2.16.*' "${pytorch_packages[@]}" torchvision
  POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable python_tests venv/bin/python "$pytorch_tests"
}

# And on the oldest, with the oldest NumPy. CompressAI needs that NumPy, and TorchScript.
leg_torch_oldest() {
  conda_packages python=3.12 pytorch-cpu=2.6 torchvision numpy=1.26 pip
  conda/bin/python -m pip install --quiet "$root" "${pytorch_packages[@]}" compressai
  POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable python_tests conda/bin/python "$pytorch_tests" \
    "$root"/python/tests/{configured,digests}_test.py
}
