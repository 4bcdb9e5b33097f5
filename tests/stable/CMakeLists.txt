# Programs written against past releases. SHA256SUMS pins them: add new ones, and edit none.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
poolproof_add_test(
  stable
  SOURCES ${sources}
  LIBRARIES poolproof::bench poolproof::c
  LABELS stable)
set_target_properties(stable_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
target_compile_options(stable_test PRIVATE -O0)
if(POOLPROOF_BUILD_BENCHMARKS)
  poolproof_require(benchmark)
  target_link_libraries(stable_test PRIVATE benchmark::benchmark)
  target_compile_definitions(stable_test PRIVATE WITH_GOOGLE_BENCHMARK)
endif()

# test_package_*.py need the Python package; scripts/test-python runs them.
poolproof_add_command_test(stable "test_command_*.py")
