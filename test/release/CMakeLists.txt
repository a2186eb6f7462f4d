# Header-only, as every program of the release was.
add_executable(samebits-released main.cpp)
target_compile_options(samebits-released PRIVATE -O0)
target_link_libraries(samebits-released PRIVATE samebits::samebits)
if(TARGET DLPACK)
  target_link_libraries(samebits-released PRIVATE DLPACK)
  target_compile_definitions(samebits-released PRIVATE RELEASED_WITH_DLPACK)
endif()
add_test(NAME released-program COMMAND samebits-released)
set_tests_properties(released-program PROPERTIES COST 50)

add_test(NAME released-commands COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/commands.sh
                                        ${PROJECT_SOURCE_DIR}/dev $<TARGET_FILE:samebits-check>)
