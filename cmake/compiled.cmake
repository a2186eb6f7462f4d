# Defines samebits::compiled from the sources in `folder`. It is built only if something links it,
# and then with that project's compiler. Its lower layers can be linked by themselves:
#
#   samebits_backends   the backends, and the commonest operators
#   samebits_dtypes     every operator for every dtype
#   samebits_llm        language models
#   samebits_compiled   ONNX
function(samebits_add_compiled folder)
  set(SAMEBITS_COMPILED_FLAGS -O2 CACHE STRING "Compiler flags of samebits::compiled, as a list")
  function(samebits_add_layer name)
    list(TRANSFORM ARGN PREPEND ${folder}/)
    add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
    target_compile_options(${name} PRIVATE ${SAMEBITS_COMPILED_FLAGS})
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endfunction()

  samebits_add_layer(samebits_backends host_backends.cpp operators.cpp quantized.cpp)
  target_compile_definitions(samebits_backends PUBLIC SAMEBITS_COMPILED)
  target_link_libraries(samebits_backends PUBLIC samebits::cpu)
  if(TARGET samebits::samebits)
    target_sources(samebits_backends PRIVATE ${folder}/opencl_backend.cpp)
    target_link_libraries(samebits_backends PUBLIC samebits::samebits)
  endif()

  samebits_add_layer(samebits_dtypes dtypes_mixed.cpp dtypes_elementwise.cpp dtypes_others.cpp
                     gradients.cpp)
  target_compile_definitions(samebits_dtypes PUBLIC SAMEBITS_COMPILED_DTYPES)
  target_link_libraries(samebits_dtypes PUBLIC samebits_backends)

  set(below samebits_dtypes)
  find_path(JSON_INCLUDE_DIR nlohmann/json.hpp)
  if(JSON_INCLUDE_DIR)
    samebits_add_layer(samebits_llm llm.cpp)
    target_include_directories(samebits_llm SYSTEM PUBLIC ${JSON_INCLUDE_DIR})
    target_link_libraries(samebits_llm PUBLIC samebits_dtypes)
    set(below samebits_llm)
  else()
    message(STATUS "samebits: nlohmann's JSON not found, so samebits::compiled has no language models")
  endif()

  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  if(PROTOZERO_INCLUDE_DIR)
    samebits_add_layer(samebits_compiled onnx.cpp)
    target_include_directories(samebits_compiled SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
    target_link_libraries(samebits_compiled PUBLIC ${below})
    add_library(samebits::compiled ALIAS samebits_compiled)
  else()
    message(STATUS "samebits: protozero not found, so samebits::compiled has no ONNX")
    add_library(samebits::compiled ALIAS ${below})
  endif()
endfunction()
