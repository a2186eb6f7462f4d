samebits_find_optional(ONNX HEADER onnx/onnx_pb.h LIBRARIES onnx_proto protobuf
                       DEFINITIONS ONNX_ML ONNX_NAMESPACE=onnx NEEDED_FOR "ONNX's node tests")
find_path(ONNX_NODE_TESTS test_abs/model.onnx PATH_SUFFIXES share/libonnx-testdata/data/node)
if(NOT TARGET ONNX)
  return()
elseif(NOT ONNX_NODE_TESTS)
  message(STATUS "samebits: ONNX's test data not found; skipping ONNX's node tests")
  return()
endif()

add_executable(samebits-onnx main.cpp)
target_link_libraries(samebits-onnx PRIVATE samebits_backends ONNX)
target_compile_options(samebits-onnx PRIVATE -O0)
add_test(NAME onnx-node-tests COMMAND samebits-onnx ${ONNX_NODE_TESTS})
# The longest test starts first.
set_tests_properties(onnx-node-tests PROPERTIES COST 100)
