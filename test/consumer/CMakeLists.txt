# A user's project. tools/matrix copies it out of the checkout and builds it in every way that
# docs/installing.md describes.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
add_compile_options(-Wall -Wextra -Werror)

if(DEFINED SAMEBITS_URL)
  include(FetchContent)
  FetchContent_Declare(samebits GIT_REPOSITORY ${SAMEBITS_URL} GIT_TAG main)
  FetchContent_MakeAvailable(samebits)
else()
  find_package(samebits 0.1 REQUIRED)
endif()

if(COMPILED)
  add_executable(with_compiled with_compiled.cpp model.cpp)
  target_link_libraries(with_compiled PRIVATE samebits::compiled)
elseif(TARGET samebits::samebits)
  add_executable(on_device on_device.cpp model.cpp)
  target_link_libraries(on_device PRIVATE samebits::samebits)
else()
  add_executable(on_cpu on_cpu.cpp model.cpp)
  target_link_libraries(on_cpu PRIVATE samebits::cpu)
endif()
