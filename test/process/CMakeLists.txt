add_executable(samebits-process scenarios.cpp)
target_compile_options(samebits-process PRIVATE -O0)
target_link_libraries(samebits-process PRIVATE samebits_dtypes ${CMAKE_DL_LIBS})
samebits_add_test(process-scenarios
                  ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh $<TARGET_FILE:samebits-process>)

add_executable(samebits-slow-paths slow_paths.cpp)
target_link_libraries(samebits-slow-paths PRIVATE samebits::samebits)
samebits_add_test(slow-paths samebits-slow-paths)
