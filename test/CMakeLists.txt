add_subdirectory(process)
add_subdirectory(release)

find_package(Catch2 CONFIG QUIET)
if(NOT Catch2_FOUND)
  message(STATUS "samebits: Catch2 not found; skipping the unit tests")
  samebits_add_test(unit-tests-need-catch2 ${CMAKE_COMMAND} -E false)
  return()
endif()

# The tests spend their time in the compilers, not in running.
set(SAMEBITS_TEST_FLAGS -O0 CACHE STRING "Compiler flags of the unit tests, as a list")

# Catch2 2 has one header with two faces, so `main` stands apart from the precompiled header.
add_library(samebits-test-main OBJECT harness/main.cpp)
target_compile_features(samebits-test-main PUBLIC cxx_std_20)
target_compile_options(samebits-test-main PUBLIC ${SAMEBITS_TEST_FLAGS})
target_compile_definitions(samebits-test-main PUBLIC SAMEBITS_CATCH_MAJOR=${Catch2_VERSION_MAJOR}
                           SAMEBITS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(samebits-test-main PUBLIC . ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(samebits-test-main PUBLIC Catch2::Catch2 $<TARGET_NAME_IF_EXISTS:MPFR>)

# The tests take their operators from samebits_dtypes, and so run the optimised loops.
add_library(samebits-harness STATIC harness/compare.cpp harness/devices.cpp
            harness/exact_values.cpp harness/pretend.cpp harness/table.cpp)
target_link_libraries(samebits-harness PUBLIC samebits_dtypes samebits-test-main)
target_precompile_headers(samebits-harness PRIVATE harness/harness.hpp <samebits/samebits.hpp>)

include(${PROJECT_SOURCE_DIR}/cmake/combine.cmake)

# Sets `result` to one source file that holds all the others, which so instantiate the library once.
function(combine_sources name result)
  set(program "")
  foreach(source IN LISTS ARGN)
    get_filename_component(stem ${source} NAME_WE)
    file(READ ${source} code)
    samebits_append_in_namespace(${stem} "${code}" ${source} 1)
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@program@" @ONLY)
  set(${result} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp PARENT_SCOPE)
endfunction()

# Adds the program for the files *_test.cpp in `folder`, and a CTest test for each of them. A file's
# cases with the tag [slow] are a test apart.
function(add_test_program folder)
  string(REPLACE / - program samebits-test-${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  combine_sources(${program} combined ${sources})
  add_executable(${program} ${combined})
  target_link_libraries(${program} PRIVATE samebits-test-main ${ARGN})
  # These calls reach the driver by way of harness/pretend.cpp.
  foreach(call clCreateKernel clCreateProgramWithBinary clEnqueueNDRangeKernel clEnqueueWriteBuffer
               clGetDeviceIDs clGetDeviceInfo clGetKernelWorkGroupInfo clGetPlatformIDs)
    target_link_options(${program} PRIVATE LINKER:--wrap=${call},--undefined=__wrap_${call})
  endforeach()
  if(samebits-harness IN_LIST ARGN)
    target_precompile_headers(${program} REUSE_FROM samebits-harness)
  endif()
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    samebits_add_test(${name} ${program} --filenames-as-tags "[#${name}]~[slow]")
    set_tests_properties(${name} PROPERTIES LABELS ${folder})
    file(STRINGS ${source} slow_cases REGEX "\\[slow\\]")
    if(slow_cases)
      samebits_add_test(${name}-slow ${program} --filenames-as-tags "[#${name}][slow]")
      set_tests_properties(${name}-slow PROPERTIES LABELS "${folder};slow")
    endif()
  endforeach()
endfunction()

foreach(folder support core graph ops/elementwise ops/reduce ops/products ops/indexing ops/signal
               ops/nn ops/quantized transforms plan cpu codegen opencl)
  add_test_program(${folder} samebits-harness)
endforeach()

# The host's loops for processors that have no dot products of bytes.
samebits_add_test(fixed16-with-plain-multipliers samebits-test-codegen "[host]")
samebits_add_test(quantized-with-plain-multipliers samebits-test-ops-quantized "[host]")
set_tests_properties(fixed16-with-plain-multipliers PROPERTIES LABELS codegen)
set_tests_properties(quantized-with-plain-multipliers PROPERTIES LABELS ops/quantized)
set_tests_properties(fixed16-with-plain-multipliers quantized-with-plain-multipliers
                     PROPERTIES ENVIRONMENT SAMEBITS_MULTIPLIERS=plain)

# These compare the library's operators with those that a header-only program compiles for itself.
add_test_program(dynamic samebits_backends $<LINK_ONLY:samebits-harness>)

if(TARGET samebits_llm)
  add_test_program(llm samebits-harness samebits_llm)

  # `./dev matrix llm_fuzz` builds this with clang. It is named here for clang-tidy.
  add_library(samebits-llm-fuzz OBJECT EXCLUDE_FROM_ALL llm/fuzz.cpp)
  target_include_directories(samebits-llm-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(samebits-llm-fuzz PRIVATE samebits_llm)
else()
  message(STATUS "samebits: nlohmann's JSON not found; skipping the tests of language models")
endif()
if(PROTOZERO_INCLUDE_DIR)
  add_test_program(onnx samebits-harness samebits::compiled)
  add_subdirectory(onnx)
else()
  message(STATUS "samebits: protozero not found; skipping the tests of ONNX")
endif()
if(TARGET MPI::MPI_CXX)
  add_subdirectory(mpi)
endif()

set(folders "$<TARGET_PROPERTY:samebits-harness,INCLUDE_DIRECTORIES>")
samebits_add_test(must-not-compile
                  ${CMAKE_COMMAND} "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFOLDERS=${folders}"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/misuse/check.cmake)
