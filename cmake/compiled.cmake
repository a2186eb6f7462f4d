# Defines samebits::compiled from the sources in `folder`. It is built only if something links it,
# and then with that project's compiler. All but the run-time dtypes is a library apart, which is
# quick to build.
function(samebits_add_compiled folder)
  set(SAMEBITS_COMPILED_FLAGS -O2 CACHE STRING "Compiler flags of samebits::compiled, as a list")
  add_library(samebits_backends STATIC EXCLUDE_FROM_ALL ${folder}/host_backends.cpp
              ${folder}/operators.cpp)
  target_compile_definitions(samebits_backends PUBLIC SAMEBITS_COMPILED)
  target_link_libraries(samebits_backends PUBLIC samebits::cpu)
  if(TARGET samebits::samebits)
    target_sources(samebits_backends PRIVATE ${folder}/opencl_backend.cpp)
    target_link_libraries(samebits_backends PUBLIC samebits::samebits)
  endif()

  add_library(samebits_compiled STATIC EXCLUDE_FROM_ALL ${folder}/dynamic_operators.cpp
              ${folder}/dynamic_casts.cpp ${folder}/dynamic_arithmetic.cpp
              ${folder}/dynamic_products.cpp ${folder}/dynamic_indexing.cpp)
  add_library(samebits::compiled ALIAS samebits_compiled)
  target_link_libraries(samebits_compiled PUBLIC samebits_backends)

  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  if(PROTOZERO_INCLUDE_DIR)
    target_sources(samebits_compiled PRIVATE ${folder}/onnx.cpp)
    target_include_directories(samebits_compiled SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
  else()
    message(STATUS "samebits: protozero not found, so samebits::compiled has no ONNX")
  endif()

  foreach(library samebits_backends samebits_compiled)
    target_compile_options(${library} PRIVATE ${SAMEBITS_COMPILED_FLAGS})
    set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endforeach()
endfunction()
