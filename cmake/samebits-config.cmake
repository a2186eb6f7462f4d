# Defines samebits::cpu, samebits::compiled and, where there is OpenCL, samebits::samebits. To insist
# on the last, ask for the component `opencl`.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74 CONFIG)
find_dependency(xtensor CONFIG)
find_dependency(Threads)
find_package(OpenCL QUIET)

include(${CMAKE_CURRENT_LIST_DIR}/samebits-targets.cmake)
if(OpenCL_FOUND AND NOT TARGET samebits::samebits)
  add_library(samebits::samebits INTERFACE IMPORTED)
  target_link_libraries(samebits::samebits INTERFACE samebits::cpu OpenCL::OpenCL)
endif()

if(NOT TARGET samebits::compiled)
  include(${CMAKE_CURRENT_LIST_DIR}/compiled.cmake)
  samebits_add_compiled(${CMAKE_CURRENT_LIST_DIR}/src)
endif()

set(samebits_cpu_FOUND TRUE)
set(samebits_opencl_FOUND ${OpenCL_FOUND})
foreach(samebits_component IN LISTS samebits_FIND_COMPONENTS)
  if(samebits_FIND_REQUIRED_${samebits_component} AND NOT samebits_${samebits_component}_FOUND)
    set(samebits_FOUND FALSE)
    string(CONCAT samebits_NOT_FOUND_MESSAGE "There is no component `${samebits_component}` here. "
           "`cpu` is always there, and `opencl` needs OpenCL's headers and loader.")
  endif()
endforeach()
