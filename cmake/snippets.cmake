# Compiles every ```cpp block of README.md and docs/, at namespace scope after the prelude below.
#   cmake -DCOMPILE=COMMAND -DOUTPUT=FILE [-DMISSING=WORDS] [-DMANUAL=DIR] -P cmake/snippets.cmake
# A block that holds one of the MISSING words needs an optional library, and is skipped.
# MANUAL has README.md and docs/, and is by default this checkout.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/combine.cmake)
if(NOT MANUAL)
  get_filename_component(MANUAL "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
endif()

set(program "#include <cassert>
#include <iostream>
#include <samebits/samebits.hpp>
namespace sb = samebits;
")
set(count 0)
list(JOIN MISSING "|" missing)
file(GLOB pages "${MANUAL}/README.md" "${MANUAL}/docs/*.md")
foreach(page IN LISTS pages)
  file(READ "${page}" rest)
  set(seen "")
  string(FIND "${rest}" "```cpp\n" fence)
  while(fence GREATER_EQUAL 0)
    math(EXPR start "${fence} + 7")
    string(SUBSTRING "${rest}" 0 ${start} skipped)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(APPEND seen "${skipped}")
    string(REGEX REPLACE "[^\n]" "" newlines "${seen}")
    string(LENGTH "${newlines}." line)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    if(missing AND code MATCHES "${missing}")
      message(STATUS "Skipping ${page}:${line}, which needs ${CMAKE_MATCH_0}")
    else()
      math(EXPR count "${count} + 1")
      samebits_append_in_namespace(snippet_${count} "${code}" "${page}" ${line})
    endif()
    string(FIND "${rest}" "```cpp\n" fence)
  endwhile()
endforeach()

if(count EQUAL 0)
  message(FATAL_ERROR "No snippet was found")
endif()
file(WRITE "${OUTPUT}" "${program}")
execute_process(COMMAND ${COMPILE} "${OUTPUT}" COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "${count} snippets compile")
