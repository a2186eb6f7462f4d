# Embeds each kernels/*/NAME.cl in include/samebits/generated/NAME.hpp, so that `-I include` is enough.
# The host runs the elementary functions' text too: NAME.inc is that text, respelt as C++.
#   cmake -P cmake/embed.cmake             renews the headers
#   cmake -DCHECK=ON -P cmake/embed.cmake  fails if one is stale
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(generated "${root}/include/samebits/generated")

function(emit name text)
  set(old "")
  if(EXISTS "${generated}/${name}")
    file(READ "${generated}/${name}" old)
  endif()
  if(old STREQUAL text)
    return()
  elseif(CHECK)
    message(SEND_ERROR "generated/${name} is stale: run cmake -P cmake/embed.cmake")
  else()
    file(WRITE "${generated}/${name}" "${text}")
  endif()
endfunction()

file(GLOB_RECURSE sources RELATIVE "${root}" "${root}/kernels/*.cl")
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  file(READ "${root}/${source}" code)
  emit(${name}.hpp "// Made from ${source} by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view ${name} = R\"cl(${code})cl\";
}  // namespace samebits::kernels
")
  if(name MATCHES "^(elementary|double|wide_double|wide_fixed)")
    if(name MATCHES "^wide_fixed")
      # The slow path is in no vector loop, and its long products are slow to compile inline.
      string(REPLACE "\nstatic inline " "\nstatic " code "${code}")
    endif()
    string(REPLACE "\nstatic inline " "\n[[gnu::always_inline]] inline " code "${code}")
    string(REPLACE "\nstatic " "\ninline " code "${code}")
    string(REGEX REPLACE "\n#define (sb_[a-z0-9_]+) ([^\n]+)" "\ninline constexpr auto \\1 = \\2;" code
           "${code}")
    string(REPLACE "\n__constant " "\ninline constexpr " code "${code}")
    string(REPLACE "__constant " "const " code "${code}")
    string(REPLACE "#pragma unroll\n" "#pragma unroll 8\n" code "${code}")
    string(REPLACE "#pragma unroll" "#pragma GCC unroll" code "${code}")
    emit(${name}.inc "// Made from ${source} by cmake/embed.cmake. Do not edit.\n${code}")
  endif()
endforeach()
