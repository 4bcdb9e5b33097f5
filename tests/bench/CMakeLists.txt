poolproof_add_test(bench SOURCES bench_test.cpp LIBRARIES poolproof::bench LABELS bench)

if(POOLPROOF_BUILD_BENCHMARKS)
  poolproof_require(benchmark)
  add_executable(google_benchmark_example ${PROJECT_SOURCE_DIR}/examples/google_benchmark.cpp)
  target_link_libraries(google_benchmark_example PRIVATE poolproof::bench benchmark::benchmark)
  poolproof_configure(google_benchmark_example QUICK_BUILD)
  add_test(NAME google_benchmark_example COMMAND google_benchmark_example --benchmark_min_time=0.001)
  set_tests_properties(
    google_benchmark_example
    PROPERTIES LABELS bench PASS_REGULAR_EXPRESSION
               "stem/mine/manual_time +[0-9].*stem/poolproof/manual_time +[0-9].*stem/floor/manual_time +[0-9].*padded/mine/manual_time +ERROR OCCURRED: 'unsupported")
endif()

# Debian's package file for oneDNN asks for OpenCL, which the example does not need.
find_library(POOLPROOF_ONEDNN NAMES libdnnl.so.2)
find_path(POOLPROOF_ONEDNN_HEADERS dnnl.hpp)
if(POOLPROOF_ONEDNN AND POOLPROOF_ONEDNN_HEADERS AND NOT CMAKE_CROSSCOMPILING)
  add_executable(onednn_example ${PROJECT_SOURCE_DIR}/examples/onednn.cpp)
  target_include_directories(onednn_example SYSTEM PRIVATE ${POOLPROOF_ONEDNN_HEADERS})
  target_link_libraries(onednn_example PRIVATE poolproof::bench ${POOLPROOF_ONEDNN})
  poolproof_configure(onednn_example QUICK_BUILD)
  add_test(NAME onednn_example COMMAND onednn_example)
  set_tests_properties(onednn_example PROPERTIES LABELS "bench;conformance" ENVIRONMENT
                                                 OMP_NUM_THREADS=1)
else()
  message(STATUS "poolproof: oneDNN 2 was not found, so examples/onednn.cpp is not built")
endif()
