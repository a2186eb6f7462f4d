# Embeds each kernels/NAME.cl in include/samebits/generated/NAME.hpp, so that `-I include` is enough.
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

file(GLOB sources "${root}/kernels/*.cl")
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  file(READ "${source}" code)
  emit(${name}.hpp "// Made from kernels/${name}.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view ${name} = R\"cl(${code})cl\";
}  // namespace samebits::kernels
")
endforeach()
