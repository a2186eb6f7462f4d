# The demo gives its committed digests, reads its own picture, and says why it cannot read a file.
#   cmake -DDEMO=PROGRAM -P test/demo.cmake
function(expect status pattern)
  execute_process(COMMAND ${DEMO} ${ARGN} RESULT_VARIABLE got
                  OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT got STREQUAL status OR NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "demo ${ARGN}: expected status ${status} and `${pattern}`, "
                        "but got ${got} and\n${text}")
  endif()
endfunction()

file(REMOVE samebits-demo.png)
expect(0 "6e37fd73aef81a69.*40742ff252566256.*a2a69f44eb3e8001.*3de9d13e8ca3f754.*02edf14b37b49d1a")
expect(0 "image: \\(600, 1353, 3\\)" samebits-demo.png)

file(WRITE empty.png "")
expect(2 "empty.png as PNG or JPEG: the file is empty" empty.png)
expect(2 "cannot decode .*demo.cmake" ${CMAKE_CURRENT_LIST_FILE})
expect(2 "cannot open absent.png" absent.png)
expect(2 "cannot read \\." .)
expect(2 "usage" one.png two.png)
