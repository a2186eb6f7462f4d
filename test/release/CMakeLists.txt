# Adds the program that is frozen at VERSION, which links LIBRARY.
function(add_release version library)
  add_executable(samebits-released-${version} ${version}/main.cpp)
  target_compile_options(samebits-released-${version} PRIVATE -O0)
  target_link_libraries(samebits-released-${version} PRIVATE ${library})
  samebits_add_test(released-program-${version} samebits-released-${version})
  set_tests_properties(released-program-${version} PROPERTIES COST 50)
endfunction()

# It uses the library. `./dev matrix release` also builds it header-only, as that release did.
add_release(0.1.0 samebits_dtypes)
if(TARGET DLPACK)
  target_link_libraries(samebits-released-0.1.0 PRIVATE DLPACK)
  target_compile_definitions(samebits-released-0.1.0 PRIVATE RELEASED_WITH_DLPACK)
endif()

add_release(0.2.0 samebits::compiled)
if(PROTOZERO_INCLUDE_DIR)
  target_compile_definitions(samebits-released-0.2.0 PRIVATE RELEASED_WITH_ONNX)
endif()

samebits_add_test(released-commands ${CMAKE_CURRENT_SOURCE_DIR}/commands.sh
                                        ${PROJECT_SOURCE_DIR}/dev $<TARGET_FILE:samebits-check>)
