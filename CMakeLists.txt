cmake_minimum_required(VERSION 3.21)
file(STRINGS include/samebits/core/version.hpp version REGEX "version =")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(samebits VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Tensor expressions with the same bits on every OpenCL device and on the CPU")

include(GNUInstallDirs)

if(NOT TARGET Boost::headers)
  find_package(Boost 1.74 CONFIG REQUIRED)
endif()
if(NOT TARGET xtensor)
  find_package(xtensor CONFIG REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(OpenCL QUIET)

# <samebits/cpu.hpp>
add_library(samebits_cpu INTERFACE)
add_library(samebits::cpu ALIAS samebits_cpu)
target_compile_features(samebits_cpu INTERFACE cxx_std_20)
target_include_directories(samebits_cpu INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(samebits_cpu INTERFACE Boost::headers xtensor Threads::Threads)
# An unoptimized file has more functions than an ordinary object of Windows can hold.
target_compile_options(samebits_cpu INTERFACE
                       "$<$<AND:$<PLATFORM_ID:Windows>,$<CXX_COMPILER_ID:GNU>>:-Wa,-mbig-obj>")

# <samebits/samebits.hpp>
if(OpenCL_FOUND)
  add_library(samebits INTERFACE)
  add_library(samebits::samebits ALIAS samebits)
  target_link_libraries(samebits INTERFACE samebits::cpu OpenCL::OpenCL)
else()
  message(STATUS "samebits: no OpenCL, so there is no samebits::samebits")
endif()

include(cmake/compiled.cmake)
include(cmake/package.cmake)
if(PROJECT_IS_TOP_LEVEL AND OpenCL_FOUND)
  include(cmake/development.cmake)
else()
  samebits_add_compiled(${PROJECT_SOURCE_DIR}/src)
endif()
