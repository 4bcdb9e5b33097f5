poolproof_require(hwy)
poolproof_require(nlohmann_json)

add_library(poolproof_bench chart.cpp cpu_device.cpp floor.cpp measure.cpp peak.cpp report.cpp
                            workloads.cpp workspace.cpp)
target_include_directories(poolproof_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(
  poolproof_bench
  PUBLIC poolproof::conformance
  PRIVATE hwy::hwy $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
poolproof_configure(poolproof_bench QUICK_BUILD)
set_target_properties(poolproof_bench PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
# These two are what kernels are measured against.
set_source_files_properties(floor.cpp peak.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                          COMPILE_OPTIONS -O2)
poolproof_publish(bench)

if(NOT TARGET poolproof::cuda)
  return()
endif()
find_package(CUDAToolkit REQUIRED)
add_library(poolproof_bench_cuda cuda_device.cpp)
target_include_directories(poolproof_bench_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(poolproof_bench_cuda PUBLIC poolproof::bench poolproof::cuda
                      PRIVATE CUDA::cudart_static)
poolproof_configure(poolproof_bench_cuda QUICK_BUILD)
poolproof_publish(bench_cuda)
