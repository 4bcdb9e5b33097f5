add_library(bench_common INTERFACE)
target_include_directories(bench_common INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_common INTERFACE poolproof::bench)

add_executable(cpu_bench cpu_bench.cpp)
target_link_libraries(cpu_bench PRIVATE bench_common benchmark::benchmark)
poolproof_configure(cpu_bench QUICK_BUILD)

# compare.py loads this with ctypes.
add_library(cpu_bench_shim MODULE shim.cpp)
target_link_libraries(cpu_bench_shim PRIVATE bench_common)
set_target_properties(cpu_bench_shim PROPERTIES PREFIX "" SUFFIX .so)
poolproof_configure(cpu_bench_shim QUICK_BUILD)

if(POOLPROOF_BUILD_TESTS)
  add_test(NAME cpu_bench COMMAND cpu_bench --benchmark_filter=small --benchmark_min_time=0.001)
  set_tests_properties(cpu_bench PROPERTIES LABELS cpu PASS_REGULAR_EXPRESSION "small/floor/.*bytes_per_second")
endif()
