poolproof_add_test(
  conformance_suite
  SOURCES diff_test.cpp folder_test.cpp naive.cpp suite_test.cpp wrong_kernels_test.cpp
  LIBRARIES poolproof::conformance)
# The tests write and damage .npy files, with the code that the library already holds.
target_include_directories(conformance_suite_test PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The suite itself, on each back end. tests/cuda adds its own.
foreach(backend reference cpu)
  add_test(NAME conformance_${backend} COMMAND conformance_suite_test [${backend}])
  set_tests_properties(conformance_${backend} PROPERTIES LABELS conformance)
endforeach()

poolproof_add_test(
  conformance_example
  SOURCES ${PROJECT_SOURCE_DIR}/examples/conformance.cpp
  LIBRARIES poolproof::conformance)
