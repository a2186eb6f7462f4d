add_executable(samebits-onnx node_tests.cpp)
target_link_libraries(samebits-onnx PRIVATE samebits::compiled)
target_compile_options(samebits-onnx PRIVATE -O0)

# `./dev matrix fuzz` builds this with clang. It is named here for clang-tidy.
add_library(samebits-fuzz OBJECT EXCLUDE_FROM_ALL fuzz.cpp)
target_link_libraries(samebits-fuzz PRIVATE samebits::compiled)

find_path(ONNX_TESTS node/test_abs/model.onnx PATH_SUFFIXES share/libonnx-testdata/data)
if(NOT ONNX_TESTS)
  message(STATUS "samebits: ONNX's test data not found; skipping ONNX's node tests")
  return()
endif()

# The counts are those of Debian's libonnx-testdata 1.12. Another version has other cases.
file(GLOB cases ${ONNX_TESTS}/node/*)
list(LENGTH cases count)
if(count EQUAL 932)
  set(passes 896)
else()
  message(STATUS "samebits: ONNX has ${count} node tests here; skipping the count of passes")
endif()
samebits_add_test(onnx-node-tests samebits-onnx ${ONNX_TESTS}/node ${passes} --host)
samebits_add_test(onnx-node-tests-slow samebits-onnx ${ONNX_TESTS}/node ${passes})
# The longest test starts first.
set_tests_properties(onnx-node-tests-slow PROPERTIES COST 100 LABELS slow)

# Old exports of PyTorch, in opset 6, and small graphs with sequences.
foreach(suite pytorch-converted pytorch-operator simple)
  samebits_add_test(onnx-${suite} samebits-onnx ${ONNX_TESTS}/${suite} --host)
endforeach()
