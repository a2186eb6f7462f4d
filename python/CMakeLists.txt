# The extension module of the Python package. pip builds it, as ../pyproject.toml says.
cmake_minimum_required(VERSION 3.21)
project(samebits_python LANGUAGES CXX)

find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

# A source archive brings the headers of our dependencies.
get_filename_component(bundled ../third_party/include ABSOLUTE)
if(EXISTS ${bundled})
  set(CMAKE_INCLUDE_PATH ${bundled})
  add_library(Boost::headers INTERFACE IMPORTED)
  add_library(xtensor INTERFACE IMPORTED)
  set_target_properties(Boost::headers xtensor PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${bundled})
else()
  find_package(Boost 1.74 CONFIG QUIET)
  find_package(xtensor CONFIG QUIET)
endif()
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp)
find_path(OPENCL_INCLUDE_DIR CL/cl.h)

# One message names all that is missing.
function(samebits_need found library debian_package)
  if(NOT ${found} AND NOT TARGET ${found})
    set(missing "${missing} ${library}" PARENT_SCOPE)
    set(packages "${packages} ${debian_package}" PARENT_SCOPE)
  endif()
endfunction()
samebits_need(Python_Development.Module_FOUND Python python3-dev)
samebits_need(Boost::headers Boost libboost-dev)
samebits_need(xtensor xtensor libxtensor-dev)
samebits_need(PROTOZERO_INCLUDE_DIR protozero libprotozero-dev)
samebits_need(JSON_INCLUDE_DIR nlohmann-json nlohmann-json3-dev)
samebits_need(OPENCL_INCLUDE_DIR OpenCL opencl-c-headers)
if(missing)
  message(FATAL_ERROR "samebits needs the headers of:${missing}\n"
                      "On Debian and Ubuntu, run\n"
                      "  sudo apt install${packages}\n"
                      "If they are in a folder of your own, name it in CMAKE_PREFIX_PATH.")
endif()
find_package(nanobind CONFIG REQUIRED)

# Every source gets these folders, so that all see the same Boost if one of them has another.
include_directories(SYSTEM ${PROTOZERO_INCLUDE_DIR} ${OPENCL_INCLUDE_DIR})
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The module must load where there is no OpenCL, so it links none. See src/opencl_loader.cpp.
set(CMAKE_DISABLE_FIND_PACKAGE_OpenCL ON)
add_subdirectory(.. library EXCLUDE_FROM_ALL)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS STABLE_ABI src/opencl_loader.cpp)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# Each file would spend most of its time on the same headers, so a group is compiled as one.
function(samebits_add_group name)
  target_sources(_core PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${name})
endfunction()
samebits_add_group(operators src/plain_operators.cpp src/operators.cpp src/enums.cpp src/arrays.cpp
                   src/formulas.cpp src/gradients.cpp src/guard.cpp src/module.cpp)
samebits_add_group(backends src/backends.cpp src/mpi.cpp src/onnx.cpp src/llm.cpp src/server.cpp
                   src/check.cpp)
file(GLOB check ../tools/check/*_programs.cpp)
samebits_add_group(check ${check} ../tools/check/devices.cpp ../tools/check/digests.cpp)
target_compile_options(_core PRIVATE ${SAMEBITS_COMPILED_FLAGS} -Wall -Wextra)
target_include_directories(_core PRIVATE ../tools)

set(SAMEBITS_PREBUILT "" CACHE PATH "A build of this checkout, whose samebits::compiled is reused")
if(SAMEBITS_PREBUILT)
  foreach(layer compiled llm dtypes backends)
    target_link_libraries(_core PRIVATE ${SAMEBITS_PREBUILT}/libsamebits_${layer}.a)
  endforeach()
  target_compile_definitions(_core PRIVATE SAMEBITS_COMPILED SAMEBITS_COMPILED_DTYPES)
  target_link_libraries(_core PRIVATE samebits::cpu ${CMAKE_DL_LIBS})
else()
  target_sources(_core PRIVATE ../src/opencl_backend.cpp)
  target_link_libraries(_core PRIVATE samebits::compiled ${CMAKE_DL_LIBS})
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(TARGET _core POST_BUILD
                   COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
                           $<TARGET_FILE_DIR:_core> ${generated})
install(TARGETS _core LIBRARY DESTINATION samebits COMPONENT python)
install(DIRECTORY ${generated}/ DESTINATION samebits COMPONENT python)
