# The command is tested from outside, with nothing but Python's standard library.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "Python 3.10 or later was not found, so the poolproof command is not tested")
  return()
endif()

foreach(name explain run bad_input manual)
  add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(
    cli_${name}
    PROPERTIES LABELS cli
               ENVIRONMENT "POOLPROOF_SANITIZE=${POOLPROOF_SANITIZE}"
               ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:$<TARGET_FILE_DIR:poolproof_cli>")
endforeach()
