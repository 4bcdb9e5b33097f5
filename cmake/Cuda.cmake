# Finds the CUDA Toolkit as POOLPROOF_CUDA asks, and enables the language. It sets
# POOLPROOF_HAS_CUDA, and POOLPROOF_CUDA_CODE to the machine code to build unless the user chose.

set(POOLPROOF_HAS_CUDA FALSE)
string(TOUPPER "${POOLPROOF_CUDA}" cuda_wanted)
if(NOT cuda_wanted)
  return()
endif()

# Leaves CUDA out of the build, which is an error if it was asked for.
macro(_poolproof_without_cuda reason)
  if(NOT cuda_wanted STREQUAL "AUTO")
    message(FATAL_ERROR "POOLPROOF_CUDA is ${POOLPROOF_CUDA}, but ${reason}")
  endif()
  message(STATUS "poolproof: building without CUDA, because ${reason}")
endmacro()

get_property(enabled_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT CUDA IN_LIST enabled_languages AND NOT CMAKE_CUDA_COMPILER)
  if(CMAKE_CROSSCOMPILING)
    _poolproof_without_cuda("a cross build has to name its CMAKE_CUDA_COMPILER")
    return()
  endif()
  if(DEFINED ENV{CUDACXX})
    set(POOLPROOF_NVCC "$ENV{CUDACXX}")
  endif()
  find_program(
    POOLPROOF_NVCC nvcc
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES bin)
  mark_as_advanced(POOLPROOF_NVCC)
  if(NOT POOLPROOF_NVCC)
    _poolproof_without_cuda("nvcc is neither on PATH nor in /usr/local/cuda")
    return()
  endif()

  # enable_language cannot fail softly, so first see that nvcc takes C++20 and the host compiler.
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/poolproof_probe.cu)
  set(host_compiler)
  if(CMAKE_CUDA_HOST_COMPILER)
    set(host_compiler -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  elseif(DEFINED ENV{CUDAHOSTCXX})
    set(host_compiler -ccbin $ENV{CUDAHOSTCXX})
  endif()
  file(WRITE ${probe} "static_assert(__cplusplus >= 202002L);\n")
  execute_process(
    COMMAND ${POOLPROOF_NVCC} ${host_compiler} -std=c++20 -ptx ${probe} -o ${probe}.ptx
    RESULT_VARIABLE probe_result
    OUTPUT_VARIABLE probe_output
    ERROR_VARIABLE probe_output)
  if(NOT probe_result EQUAL 0)
    _poolproof_without_cuda("${POOLPROOF_NVCC} cannot compile C++20: ${probe_result} ${probe_output}")
    return()
  endif()
  set(CMAKE_CUDA_COMPILER ${POOLPROOF_NVCC} CACHE FILEPATH "The CUDA compiler")
endif()

# enable_language gives CMAKE_CUDA_ARCHITECTURES a value, so only the first run can tell whether the
# user did. One PTX serves both default architectures, which halves the time to compile.
if(NOT DEFINED POOLPROOF_CUDA_CODE)
  set(default_code "sm_80,sm_90,compute_80")
  if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
    set(default_code "")
  endif()
  set(POOLPROOF_CUDA_CODE "${default_code}"
      CACHE STRING "nvcc's -code for compute_80, or empty to follow CMAKE_CUDA_ARCHITECTURES")
endif()

enable_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  _poolproof_without_cuda("the CUDA compiler is not nvcc 12 or later")
  return()
endif()
find_package(CUDAToolkit REQUIRED)
set(POOLPROOF_HAS_CUDA TRUE)
