add_subdirectory(process)
add_subdirectory(release)

find_package(Catch2 CONFIG QUIET)
if(NOT Catch2_FOUND)
  message(STATUS "samebits: Catch2 not found; skipping the unit tests")
  add_test(NAME unit-tests-need-catch2 COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

# The tests spend their time in the compilers, not in running.
set(SAMEBITS_TEST_FLAGS -O0 CACHE STRING "Compiler flags of the unit tests, as a list")

if(TARGET MPI::MPI_CXX)
  add_subdirectory(mpi)
endif()

# Apart from the precompiled header, which holds the other face of Catch2 2's one header.
add_library(samebits-test-main OBJECT harness/main.cpp)
target_compile_features(samebits-test-main PUBLIC cxx_std_20)
target_compile_options(samebits-test-main PRIVATE -O0)
target_compile_definitions(samebits-test-main PUBLIC SAMEBITS_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_include_directories(samebits-test-main PUBLIC .)
target_link_libraries(samebits-test-main PUBLIC Catch2::Catch2)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
if(NOT PROTOZERO_INCLUDE_DIR)
  message(STATUS "samebits: protozero not found; skipping the tests of ONNX")
  list(FILTER tests EXCLUDE REGEX "/onnx_[^/]*$")
endif()
add_executable(samebits-tests harness/compare.cpp harness/devices.cpp harness/exact_values.cpp
               harness/pretend.cpp harness/table.cpp ${tests})
target_compile_options(samebits-tests PRIVATE ${SAMEBITS_TEST_FLAGS})
target_compile_definitions(samebits-tests PRIVATE SAMEBITS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(samebits-tests PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(samebits-tests PRIVATE samebits::compiled samebits-test-main
                      $<TARGET_NAME_IF_EXISTS:MPFR>)
# The linker takes the first copy of an inline function. With these first, the tests run every
# operator's loops as they are when optimised and vectorised.
target_link_options(samebits-tests PRIVATE $<TARGET_OBJECTS:samebits_compiled>)
# These calls reach the driver by way of harness/pretend.cpp.
foreach(call clCreateKernel clEnqueueNDRangeKernel clEnqueueWriteBuffer clGetDeviceIDs
             clGetDeviceInfo clGetKernelWorkGroupInfo)
  target_link_options(samebits-tests PRIVATE LINKER:--wrap=${call})
endforeach()
target_precompile_headers(samebits-tests PRIVATE harness/harness.hpp)

# One CTest test for each file, so that they run side by side.
foreach(file IN LISTS tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${name} COMMAND samebits-tests --filenames-as-tags "[#${name}]")
endforeach()

set(folders "$<TARGET_PROPERTY:samebits-tests,INCLUDE_DIRECTORIES>")
add_test(NAME must-not-compile
         COMMAND ${CMAKE_COMMAND} "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFOLDERS=${folders}"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/misuse/check.cmake)
