add_executable(samebits-sweep EXCLUDE_FROM_ALL sweep/main.cpp)
target_link_libraries(samebits-sweep PRIVATE samebits_backends $<TARGET_NAME_IF_EXISTS:MPFR>)
target_compile_definitions(samebits-sweep PRIVATE SAMEBITS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(samebits-sweep PRIVATE -O3 -march=native)

if(TARGET MPFR)
  add_executable(samebits-constants constants.cpp)
  target_link_libraries(samebits-constants PRIVATE MPFR)
  target_compile_features(samebits-constants PRIVATE cxx_std_20)
  target_compile_options(samebits-constants PRIVATE -O1)
  samebits_add_test(elementary-constants
                    ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:samebits-constants>
                   -DKERNELS=${PROJECT_SOURCE_DIR}/kernels/elementary
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_constants.cmake)
endif()
