poolproof_require(Catch2)
find_package(Threads REQUIRED)

# Tests include "support/catch.hpp", which hides the differences between Catch2 2 and 3.
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  add_library(poolproof_test_main INTERFACE)
  target_link_libraries(poolproof_test_main INTERFACE Catch2::Catch2WithMain)
  target_compile_definitions(poolproof_test_main INTERFACE POOLPROOF_CATCH2_V3)
else()
  add_library(poolproof_test_main STATIC support/catch_main.cpp)
  target_link_libraries(poolproof_test_main PUBLIC Catch2::Catch2)
  target_compile_options(poolproof_test_main PRIVATE -O0)
  target_compile_features(poolproof_test_main PUBLIC cxx_std_20)
endif()
target_include_directories(poolproof_test_main INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

# poolproof_add_test(NAME SOURCES ... [LIBRARIES ...] [LABELS ...]) builds the Catch2 program
# NAME_test and registers it with CTest as NAME.
function(poolproof_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE poolproof::headers poolproof_test_main ${arg_LIBRARIES})
  poolproof_configure(${name}_test QUICK_BUILD)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
endfunction()

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "Python 3.10 or later was not found, so the poolproof command is not tested")
endif()

# poolproof_add_command_test(NAME PATTERN) registers as cli_NAME the unittest files of this folder
# that match PATTERN. They run the command from outside, with only Python's standard library.
function(poolproof_add_command_test name pattern)
  if(NOT POOLPROOF_BUILD_CLI OR NOT Python3_FOUND)
    return()
  endif()
  add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest discover --pattern ${pattern}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(
    cli_${name}
    PROPERTIES LABELS cli
               ENVIRONMENT
               "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;POOLPROOF_SANITIZE=${POOLPROOF_SANITIZE}"
               ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:$<TARGET_FILE_DIR:poolproof_cli>"
               FAIL_REGULAR_EXPRESSION "Ran 0 tests")
endfunction()

add_subdirectory(core)
add_subdirectory(fuzz)
add_subdirectory(recorded)
add_subdirectory(analysis)
add_subdirectory(rewrite)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(conformance)
add_subdirectory(bench)
add_subdirectory(c_api)
add_subdirectory(protobuf)
add_subdirectory(stable)
# What later programs in that folder need is given here, since its files are not edited.
target_link_libraries(stable_test PRIVATE poolproof::bench poolproof::c)
if(POOLPROOF_BUILD_BENCHMARKS)
  poolproof_require(benchmark)
  target_link_libraries(stable_test PRIVATE benchmark::benchmark)
  target_compile_definitions(stable_test PRIVATE WITH_GOOGLE_BENCHMARK)
endif()
add_subdirectory(cli)

add_test(NAME pinned COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/pinned.cmake)
set_tests_properties(pinned PROPERTIES LABELS build)

if(POOLPROOF_INSTALL AND POOLPROOF_BUILD_CLI AND NOT CMAKE_CROSSCOMPILING)
  # A fetched Eigen is not installed, so the consumer is told where it is.
  add_test(
    NAME installed
    COMMAND
      ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCXX=${CMAKE_CXX_COMPILER}
      -DGENERATOR=${CMAKE_GENERATOR}
      -DEIGEN=$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES> -P
      ${CMAKE_CURRENT_SOURCE_DIR}/installed.cmake)
  set_tests_properties(installed PROPERTIES LABELS build)
endif()
