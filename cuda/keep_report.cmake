# cmake -P keep_report.cmake -- nvcc ... -o OBJECT
#
# Runs the compiler, and keeps what ptxas reports in OBJECT.ptxas. Everything else is passed on.

set(command)
set(previous)
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(i RANGE 4 ${last})
  list(APPEND command "${CMAKE_ARGV${i}}")
  if(previous STREQUAL "-o")
    set(object "${CMAKE_ARGV${i}}")
  endif()
  set(previous "${CMAKE_ARGV${i}}")
endforeach()

execute_process(COMMAND ${command} RESULT_VARIABLE result OUTPUT_VARIABLE output ERROR_VARIABLE output)
file(WRITE "${object}.ptxas" "${output}")
string(REGEX REPLACE "(ptxas info| +[0-9]+ bytes stack frame)[^\n]*\n" "" output "${output}")
if(output)
  message("${output}")
endif()
if(NOT result EQUAL 0)
  message(FATAL_ERROR "The CUDA compiler failed: ${result}")
endif()
