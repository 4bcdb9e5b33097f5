if(NOT POOLPROOF_HAS_CUDA)
  return()
endif()

add_executable(cuda_bench cuda_bench.cpp cudnn.cpp operands.cpp)
target_link_libraries(cuda_bench PRIVATE bench_common poolproof::cuda
                                         CUDA::cudart_static benchmark::benchmark ${CMAKE_DL_LIBS})
poolproof_configure(cuda_bench QUICK_BUILD)
set_target_properties(cuda_bench PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})

# compare_torch.py loads this with ctypes.
add_library(cuda_bench_shim MODULE shim.cpp)
target_link_libraries(cuda_bench_shim PRIVATE bench_common poolproof::cuda)
set_target_properties(cuda_bench_shim PROPERTIES PREFIX "" SUFFIX .so)
poolproof_configure(cuda_bench_shim QUICK_BUILD)

if(POOLPROOF_BUILD_TESTS)
  add_test(NAME cuda_bench COMMAND cuda_bench --benchmark_filter=small/x1/)
  set_tests_properties(cuda_bench PROPERTIES LABELS cuda-gpu SKIP_RETURN_CODE 77)
endif()
