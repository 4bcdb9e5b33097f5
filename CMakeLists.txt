cmake_minimum_required(VERSION 3.22...3.31)

file(STRINGS include/poolproof/version.hpp version_line REGEX "library_version =")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(
  poolproof
  VERSION ${version}
  DESCRIPTION "Bit-exact pooling and convolution shape rules for PyTorch and ONNX"
  LANGUAGES CXX)

include(CMakeDependentOption)
include(GNUInstallDirs)

option(POOLPROOF_HEADERS_ONLY "Provide poolproof::headers and compile nothing" OFF)
cmake_dependent_option(POOLPROOF_BUILD_CLI "Build the poolproof command" ${PROJECT_IS_TOP_LEVEL}
                       "NOT POOLPROOF_HEADERS_ONLY" OFF)
cmake_dependent_option(POOLPROOF_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL}
                       "NOT POOLPROOF_HEADERS_ONLY" OFF)
cmake_dependent_option(POOLPROOF_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL}
                       "NOT POOLPROOF_HEADERS_ONLY" OFF)
cmake_dependent_option(POOLPROOF_BUILD_PYTHON "Build the Python extension" OFF
                       "NOT POOLPROOF_HEADERS_ONLY" OFF)
option(POOLPROOF_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(POOLPROOF_UNITY_BUILD "Compile related files together, for a quicker first build" ON)
option(POOLPROOF_WERROR "Treat warnings in poolproof's own code as errors" OFF)
set(POOLPROOF_CUDA AUTO CACHE STRING "Build poolproof::cuda: ON, OFF, or AUTO if nvcc is found")
set_property(CACHE POOLPROOF_CUDA PROPERTY STRINGS AUTO ON OFF)
set(POOLPROOF_SANITIZE "" CACHE STRING "Sanitizers for poolproof's own code: address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_library(poolproof_headers INTERFACE)
target_compile_features(poolproof_headers INTERFACE cxx_std_20)
target_include_directories(
  poolproof_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
poolproof_publish(headers)

# The rules need no Eigen, so a headers-only build takes it only where it is installed.
if(POOLPROOF_HEADERS_ONLY)
  find_package(Eigen3 QUIET NO_MODULE)
else()
  poolproof_require(Eigen3)
endif()
if(TARGET Eigen3::Eigen)
  target_link_libraries(poolproof_headers INTERFACE $<BUILD_INTERFACE:Eigen3::Eigen>)
endif()

if(NOT POOLPROOF_HEADERS_ONLY)
  include(cmake/Cuda.cmake)
  add_subdirectory(src/cpu)
  add_subdirectory(cuda)
  add_subdirectory(src/support)
  add_subdirectory(src/conformance)
  add_subdirectory(src/bench)
  add_subdirectory(src/c_api)
endif()
if(POOLPROOF_BUILD_CLI OR POOLPROOF_BUILD_TESTS OR POOLPROOF_BUILD_BENCHMARKS)
  add_subdirectory(src/atlas)
endif()
if(POOLPROOF_BUILD_CLI)
  add_subdirectory(src/cli)
endif()
if(POOLPROOF_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(POOLPROOF_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(POOLPROOF_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(POOLPROOF_INSTALL)
  include(cmake/Install.cmake)
endif()
