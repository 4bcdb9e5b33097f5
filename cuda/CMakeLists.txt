if(NOT POOLPROOF_HAS_CUDA)
  return()
endif()

# The kernels are a target of their own, so that CUDA is no language of poolproof_cuda: whoever
# links that needs only a C++ compiler.
add_library(poolproof_cuda_kernels OBJECT conv_transpose.cu pool.cu)
target_include_directories(poolproof_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(poolproof_cuda_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
  set_target_properties(poolproof_cuda_kernels PROPERTIES CUDA_STANDARD 20)
else()
  set_property(TARGET poolproof_cuda_kernels PROPERTY CUDA_STANDARD)
  target_compile_options(poolproof_cuda_kernels PRIVATE -std=c++20)
endif()
# These follow the flags of an enclosing project, and so undo its --use_fast_math.
target_compile_options(poolproof_cuda_kernels PRIVATE -fmad=false -ftz=false -prec-div=true
                                                      --expt-relaxed-constexpr)
if(POOLPROOF_CUDA_CODE)
  set_target_properties(poolproof_cuda_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(poolproof_cuda_kernels PRIVATE -arch=compute_80 -code=${POOLPROOF_CUDA_CODE})
endif()
if(POOLPROOF_WERROR)
  target_compile_options(poolproof_cuda_kernels PRIVATE -Werror=all-warnings)
endif()

# The tests read what this very compilation gives: the PTX in each object file, and ptxas's report
# beside it.
if(POOLPROOF_BUILD_TESTS)
  target_compile_options(poolproof_cuda_kernels PRIVATE --no-compress --resource-usage)
  set(launcher ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/keep_report.cmake --
               ${CMAKE_CUDA_COMPILER_LAUNCHER})
  set_target_properties(poolproof_cuda_kernels PROPERTIES CUDA_COMPILER_LAUNCHER "${launcher}")
endif()

add_library(poolproof_cuda cuda.cpp $<TARGET_OBJECTS:poolproof_cuda_kernels>)
target_link_libraries(poolproof_cuda PUBLIC poolproof::headers PRIVATE CUDA::cudart_static)
poolproof_configure(poolproof_cuda)
poolproof_publish(cuda)
