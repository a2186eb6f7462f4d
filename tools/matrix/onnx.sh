# shellcheck shell=bash
# Legs that run ONNX files. They share the ordinary build.
: "${root:?}" "${build:?}"

# Installs the judge and its tools for this Python, with any more packages. The digests depend on
# what these versions write.
install_onnx() {
  python=$1
  "$python" -m pip install --quiet onnx==1.24.0 onnxruntime==1.32.0 onnx-ir==1.2.0 sympy \
    huggingface_hub "${@:2}"
  export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$root/tools/onnx
  export SAMEBITS_RUN=$PWD/installed/bin/samebits-run
  build_targets samebits-run
  cmake --install "$build" --prefix "$PWD/installed" >/dev/null
}

# Runs these real models, or all, on a list of backends.
real_models() {
  SAMEBITS_CACHE_DIR='' "$python" "$root/test/onnx/real_models.py" "$SAMEBITS_RUN" "$@"
}

leg_onnx() {
  python3 -m venv venv
  install_onnx venv/bin/python pytest
  "$python" -m pytest -q -p no:cacheprovider "$root/test/onnx/command_line_test.py"
  real_models "cpu,Portable Computing Language" minilm squeezenet
  real_models cpu minilm_extended minilm_dynamic_extended minilm_int4_bytes lstm_dynamic
  rm -rf cases
  "$python" "$root/test/onnx/random_cases.py" cases
  build_targets samebits-onnx
  "$build/test/onnx/samebits-onnx" cases "$(find cases -name model.onnx | wc -l)" --host
}

# The optimizer of transformers and the builder of language models need PyTorch.
leg_models() {
  conda_packages pytorch-cpu pip
  install_onnx conda/bin/python onnxruntime-genai==0.18.0 transformers
  LD_LIBRARY_PATH=$PWD/conda/lib real_models "cpu,Portable Computing Language"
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
