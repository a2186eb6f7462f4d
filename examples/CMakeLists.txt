if(TARGET MPI::MPI_CXX)
  add_subdirectory(mpi)
endif()
if(TARGET samebits_llm)
  add_executable(samebits-language-model language_model.cpp)
  target_link_libraries(samebits-language-model PRIVATE samebits_llm)
endif()
if(NOT TARGET STB)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/combine.cmake)

add_library(samebits-images STATIC stb.cpp)
target_link_libraries(samebits-images PUBLIC STB)
target_compile_options(samebits-images PRIVATE -O1 -w)
target_compile_definitions(samebits-images INTERFACE
                           SAMEBITS_PHOTOS="${CMAKE_CURRENT_SOURCE_DIR}/photos")

# The demo shows rates, so it is optimised.
add_executable(samebits-demo demo.cpp)
target_link_libraries(samebits-demo PRIVATE samebits_backends samebits-images)
samebits_add_test(example-demo
                  ${CMAKE_COMMAND} -DDEMO=$<TARGET_FILE:samebits-demo>
                 -P ${PROJECT_SOURCE_DIR}/test/demo.cmake)

# Every other file is a whole program too. To compile the library once, they are built as one:
# `samebits-examples NAME` runs the `main` of NAME.cpp, which must return a value.
set(missing "")
foreach(library DLPACK OPENCV)
  if(NOT TARGET ${library})
    string(TOLOWER ${library} name)
    list(APPEND missing ${name})
  endif()
endforeach()
if(NOT TARGET MPI::MPI_CXX)
  list(APPEND missing samebits/mpi)
endif()

set(program "")
set(mains "")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(name MATCHES "^(demo|heat|language_model|stb)$" OR name IN_LIST missing)
    continue()
  endif()
  file(READ ${source} code)
  samebits_append_in_namespace(example_${name} "${code}" ${source} 1)
  string(APPEND mains "{\"${name}\", example_${name}::main}, ")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  samebits_add_test(example-${name} samebits-examples ${name})
endforeach()
configure_file(all.cpp.in all.cpp @ONLY)

add_executable(samebits-examples ${CMAKE_CURRENT_BINARY_DIR}/all.cpp)
target_include_directories(samebits-examples PRIVATE . interop)
target_compile_options(samebits-examples PRIVATE -O0)
target_link_libraries(samebits-examples PRIVATE samebits_dtypes samebits-images
                      $<TARGET_NAME_IF_EXISTS:DLPACK> $<TARGET_NAME_IF_EXISTS:OPENCV>)
samebits_add_test(process-cache-race
                  ${PROJECT_SOURCE_DIR}/test/process/cache_race.sh $<TARGET_FILE:samebits-examples>)

# The manual's snippets.
set(compile ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -Wno-return-type -DSAMEBITS_COMPILED
    "-I$<JOIN:$<TARGET_PROPERTY:samebits-examples,INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_folders)
list(APPEND compile ${mpi_folders})
samebits_add_test(documentation-snippets
                  ${CMAKE_COMMAND} "-DCOMPILE=${compile}" "-DMISSING=${missing}"
                 -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp
                 -P ${PROJECT_SOURCE_DIR}/cmake/snippets.cmake)
