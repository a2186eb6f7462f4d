# shellcheck shell=bash
# Legs for language models. They share the ordinary build.
: "${root:?}" "${build:?}"

# The readers and the models are instrumented, and the library below them is the ordinary one.
leg_llm_fuzz() {
  build_targets samebits_dtypes
  clang++ -std=c++20 -g1 -DSAMEBITS_COMPILED{,_DTYPES} -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -I "$root/include" -I "$root/tools" "$root/test/llm/fuzz.cpp" \
    "$build"/libsamebits_{dtypes,backends}.a -pthread -o fuzz
  rm -rf corpus
  ./fuzz -seed=1 -runs="${SAMEBITS_FUZZ_INPUTS:-5000}" -max_len=16384 -malloc_limit_mb=256 \
    -timeout=30 corpus
}

# Runs the C++ example on SmolLM2, which this Python finds. Its two lines must agree.
language_model_example() {
  local folder
  folder=$("$1" -c 'import samebits as sb
print(sb.llm.load("HuggingFaceTB/SmolLM2-135M-Instruct", sb.cpu()).info.files[0].parent)')
  build_targets samebits-language-model
  "$build/examples/samebits-language-model" "$folder" 504 3575 282 4649 314 | tee replies
  [[ $(cut -d : -f 2 replies | uniq -d) == " logits "*", reply "* ]]
}
