# Adds the CTest test `name`, and the target `for-name`, which builds just the programs that its
# command names. `./dev test` builds those targets.
function(samebits_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "")  # This keeps a list in one argument whole.
  add_test(NAME ${name} COMMAND ${test_UNPARSED_ARGUMENTS})
  add_custom_target(for-${name})
  foreach(word IN LISTS ARGN)
    if(word MATCHES "(^|<TARGET_FILE:)(samebits-[-.a-z0-9]*)>?$")
      add_dependencies(for-${name} ${CMAKE_MATCH_2})
    endif()
  endforeach()
endfunction()

# Tests a program, and any further arguments, with 1, 2, 3 and 7 ranks. A rank that waits keeps its
# core busy. Open MPI must be told that there may be fewer cores than ranks, and that a container's
# user may be root.
function(samebits_add_mpi_tests name program)
  set(for_open_mpi OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1
      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  foreach(ranks 1 2 3 7)
    samebits_add_test(${name}-${ranks}-ranks ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                      $<TARGET_FILE:${program}> ${ARGN})
    set_tests_properties(${name}-${ranks}-ranks PROPERTIES PROCESSORS ${ranks} TIMEOUT 900
                         LABELS "mpi;slow" ENVIRONMENT "${for_open_mpi}")
  endforeach()
endfunction()
