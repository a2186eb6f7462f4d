# Appends a piece of C++ to the variable `program`, in a namespace of its own. Many small programs
# can so share one translation unit, and one instantiation of the library. The piece's
# #includes are repeated before the namespace, which makes its own do nothing.
# `origin` and `line` say where it starts, for the compiler's messages.
function(samebits_append_in_namespace name code origin line)
  string(REGEX MATCHALL "\n#(include|if|el|endif)[^\n]*" directives "\n${code}")
  list(JOIN directives "" directives)
  string(APPEND program "${directives}\nnamespace ${name} {\n"
         "#line ${line} \"${origin}\"\n${code}\n}\n")
  set(program "${program}" PARENT_SCOPE)
endfunction()
