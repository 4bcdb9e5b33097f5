poolproof_add_test(
  conformance_suite
  SOURCES description_test.cpp diff_test.cpp folder_test.cpp gate_test.cpp mutation_test.cpp
          naive.cpp own_cases_test.cpp suite_test.cpp wrong_kernels_test.cpp
  LIBRARIES poolproof::conformance)
set_target_properties(conformance_suite_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
set_source_files_properties(naive.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The tests write and damage .npy files, with the code that the library already holds.
target_include_directories(conformance_suite_test PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The suite itself, on each back end and on planted bugs. tests/cuda adds the simulated GPU.
foreach(backend reference cpu mutation)
  add_test(NAME conformance_${backend} COMMAND conformance_suite_test [${backend}])
  set_tests_properties(conformance_${backend} PROPERTIES LABELS conformance)
endforeach()

poolproof_add_test(
  conformance_example
  SOURCES ${PROJECT_SOURCE_DIR}/examples/conformance.cpp
  LIBRARIES poolproof::conformance)

if(NOT POOLPROOF_BUILD_CLI)
  return()
endif()

if(TARGET poolproof::cuda)
  add_test(NAME conformance_cuda COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:poolproof_cli> -P
                                         ${CMAKE_CURRENT_SOURCE_DIR}/cuda_backend.cmake)
  set_tests_properties(conformance_cuda PROPERTIES LABELS conformance SKIP_REGULAR_EXPRESSION
                                                                      "Skipped: ")
endif()

poolproof_add_command_test(conform test_conform_command.py)
poolproof_add_command_test(diff test_diff_command.py)
