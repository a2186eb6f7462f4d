# shellcheck shell=bash
# Legs that run ONNX files. They share the ordinary build.
: "${root:?}" "${build:?}"

# Makes the Python environment `venv`. The digests depend on the light networks of this onnx.
python_with_onnx() {
  python3 -m venv venv
  venv/bin/pip install --quiet onnx==1.24.0 onnxruntime==1.32.0 huggingface_hub pytest
  export PYTHONDONTWRITEBYTECODE=1 SAMEBITS_RUN=$PWD/installed/bin/samebits-run
  build_targets samebits-run
  cmake --install "$build" --prefix "$PWD/installed" >/dev/null
}

# Runs these real models, or all, on sb::cpu and on the device with NAME in its name.
real_models() {
  SAMEBITS_CACHE_DIR='' venv/bin/python "$root/test/onnx/real_models.py" "$SAMEBITS_RUN" \
    "cpu,$1" "${@:2}"
}

leg_onnx() {
  python_with_onnx
  venv/bin/pytest -q -p no:cacheprovider "$root/test/onnx/command_line_test.py"
  real_models "Portable Computing Language" minilm squeezenet
  rm -rf cases
  venv/bin/python "$root/test/onnx/random_cases.py" cases
  build_targets samebits-onnx
  "$build/test/onnx/samebits-onnx" cases --host
}

leg_models() {
  python_with_onnx
  real_models "Portable Computing Language"
}

# Starts from the models of ONNX's tests. The importer is instrumented, and the library below it is
# the ordinary one.
leg_fuzz() {
  local model
  build_targets samebits_compiled
  clang++ -std=c++20 -g1 -DSAMEBITS_COMPILED{,_DTYPES} -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -I "$root/include" "$root/test/onnx/fuzz.cpp" \
    "$build"/libsamebits_{compiled,dtypes,backends}.a -pthread -o fuzz
  rm -rf corpus
  mkdir corpus
  for model in /usr/share/libonnx-testdata/data/*/*/model.onnx; do
    cp "$model" "corpus/$(basename "${model%/*}")"
  done
  ./fuzz -seed=1 -runs="${SAMEBITS_FUZZ_INPUTS:-50000}" -max_len=4096 -malloc_limit_mb=256 \
    -timeout=30 corpus
}
