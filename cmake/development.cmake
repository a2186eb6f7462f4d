# The tests, examples, tools and benchmarks. A project that only uses samebits never reads this.
option(SAMEBITS_BUILD_TESTS "Build the tests, examples and tools" ON)
option(SAMEBITS_BUILD_RUN "Build samebits-run, which an install then includes" ON)
option(SAMEBITS_BUILD_BENCH "Build the benchmarks" OFF)
option(SAMEBITS_WERROR "Treat warnings in our own code as errors" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${SAMEBITS_WERROR}>:-Werror>)
samebits_add_compiled(${PROJECT_SOURCE_DIR}/src)

# Defines the target `name` if an optional dependency's header and libraries are installed, and
# otherwise says what is left out.
function(samebits_find_optional name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;SUBFOLDER;NEEDED_FOR" "LIBRARIES;DEFINITIONS")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUBFOLDER})
  set(libraries "")
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(${name}_${library}_LIBRARY ${library})
    list(APPEND libraries ${${name}_${library}_LIBRARY})
  endforeach()
  if("${${name}_INCLUDE_DIR};${libraries}" MATCHES "-NOTFOUND")
    message(STATUS "samebits: ${name} not found; skipping ${arg_NEEDED_FOR}")
    return()
  endif()
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(${name} INTERFACE ${libraries})
  target_compile_definitions(${name} INTERFACE ${arg_DEFINITIONS})
endfunction()

samebits_find_optional(MPFR HEADER mpfr.h LIBRARIES mpfr gmp DEFINITIONS SAMEBITS_HAS_MPFR
                       NEEDED_FOR "the checks against MPFR, and samebits-constants")
samebits_find_optional(STB HEADER stb/stb_image.h NEEDED_FOR "the demo and the examples")
samebits_find_optional(DLPACK HEADER dlpack/dlpack.h NEEDED_FOR "the DLPack example")
samebits_find_optional(OPENCV HEADER opencv2/core.hpp SUBFOLDER opencv4 LIBRARIES opencv_core
                       NEEDED_FOR "the OpenCV example")

set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's own C++ bindings")
find_package(MPI QUIET COMPONENTS CXX)
if(NOT TARGET MPI::MPI_CXX)
  message(STATUS "samebits: MPI not found; skipping its tests, example and benchmark")
endif()

# Tests a program, and any further arguments, with 1, 2, 3 and 7 ranks. A rank that waits keeps its
# core busy. Open MPI must be told that there may be fewer cores than ranks, and that a container's
# user may be root.
function(samebits_add_mpi_tests name program)
  set(for_open_mpi OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1
      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  foreach(ranks 1 2 3 7)
    add_test(NAME ${name}-${ranks}-ranks
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${program}>
                     ${ARGN})
    set_tests_properties(${name}-${ranks}-ranks PROPERTIES PROCESSORS ${ranks} TIMEOUT 900
                         ENVIRONMENT "${for_open_mpi}")
  endforeach()
endfunction()

set(folders "")
find_package(ZLIB QUIET)
if(SAMEBITS_BUILD_RUN AND PROTOZERO_INCLUDE_DIR AND ZLIB_FOUND)
  list(APPEND folders tools/run)
elseif(SAMEBITS_BUILD_RUN)
  message(STATUS "samebits: protozero or zlib not found; skipping samebits-run")
endif()
if(SAMEBITS_BUILD_TESTS)
  enable_testing()
  add_test(NAME generated-headers
           COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_test(NAME layers COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/test/layers.cmake)
  list(APPEND folders tools tools/check examples test test/onnx)
endif()
if(SAMEBITS_BUILD_BENCH)
  list(APPEND folders bench)
endif()
foreach(folder IN LISTS folders)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
