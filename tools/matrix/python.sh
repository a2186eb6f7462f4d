# shellcheck shell=bash
# Legs that install the Python package as a user would, and test it outside the checkout.
: "${root:?}" "${build:?}"

# Runs the tests with this Python, and these arguments.
python_tests() {
  PYTHONDONTWRITEBYTECODE=1 "$1" -m pytest -q -p no:cacheprovider "${@:2}"
}

leg_python() {
  rm -rf repository wheel venv lacking
  repository_of .gitignore CMakeLists.txt README.md pyproject.toml cmake include python src

  fails_with "apt install libboost-dev libxtensor-dev" cmake -S repository/python -B lacking \
    -DCMAKE_DISABLE_FIND_PACKAGE_{Boost,xtensor}=ON

  python3 -m venv venv
  venv/bin/pip wheel --quiet --no-deps --no-cache-dir -w wheel "git+file://$PWD/repository"
  rm -rf repository
  venv/bin/pip install --quiet wheel/*.whl
  venv/bin/python -c 'import samebits as sb; assert sb.cpu().item(sb.arange(4).sum()) == 6'

  # The examples get the newest of their packages, which the tests' own would hold back.
  venv/bin/pip install --quiet "$(echo wheel/*.whl)[examples]" hypothesis pytest
  python_tests venv/bin/python "$root/python/tests/examples_test.py"
  venv/bin/pip install --quiet "$(echo wheel/*.whl)[test]"
  python_tests venv/bin/python "$root/python/tests" --ignore "$root/python/tests/examples_test.py"
}

# The tests that need PyTorch. The package is built from the checkout, for conda-forge's Python.
leg_torch() {
  conda_packages pytorch-cpu pip
  conda/bin/python -m pip install --quiet "${root}[torch]" hypothesis pytest \
    'optimum[onnxruntime]' sentence-transformers
  python_tests conda/bin/python "$root"/python/tests/{torch,optimum,package}_test.py
}
