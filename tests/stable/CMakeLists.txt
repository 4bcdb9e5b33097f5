# Programs written against past releases. SHA256SUMS pins them: add new ones, and edit none.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
poolproof_add_test(
  stable
  SOURCES ${sources}
  LIBRARIES poolproof::conformance
  LABELS stable)
set_target_properties(stable_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
target_compile_options(stable_test PRIVATE -O0)

# test_package_*.py need the Python package; scripts/test-python runs them.
poolproof_add_command_test(stable "test_command_*.py")
