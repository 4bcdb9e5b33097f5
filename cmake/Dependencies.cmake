# poolproof_require(NAME) provides a dependency: an installed copy first, else a pinned download.

include(FetchContent)

# Downloads the archive of one release, which must have the given SHA-256. Further arguments are
# NAME=VALUE settings for its build, or SOURCES_ONLY.
function(_poolproof_fetch name url sha256)
  message(STATUS "poolproof: ${name} is not installed; fetching ${url}")
  # With these, the settings below win over the options and cache entries of the dependency.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(BUILD_TESTING OFF)
  set(extra)
  foreach(setting IN LISTS ARGN)
    if(setting MATCHES "^([^=]+)=(.*)$")
      set(${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
    elseif(setting STREQUAL "SOURCES_ONLY")
      list(APPEND extra SOURCE_SUBDIR no-build)
    endif()
  endforeach()
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.24)
    list(APPEND extra DOWNLOAD_EXTRACT_TIMESTAMP OFF)
  endif()
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25)
    list(APPEND extra SYSTEM)
  endif()
  # CMake 3.25 adds SYSTEM to the value before it, which therefore must not be the hash.
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} DOWNLOAD_NO_PROGRESS ON ${extra})
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR sources)
  set(fetched_sources ${sources} PARENT_SCOPE)
endfunction()

function(_poolproof_header_target target directory)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${directory})
endfunction()

# A macro, because the targets of an installed package belong to the directory that finds it.
macro(poolproof_require name)
  if("${name}" STREQUAL "Eigen3")
    # No version here: Eigen 5 does not call itself compatible with 3.4.
    if(NOT TARGET Eigen3::Eigen)
      find_package(Eigen3 QUIET NO_MODULE)
    endif()
    if(NOT TARGET Eigen3::Eigen)
      _poolproof_fetch(
        eigen https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.bz2
        b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626 SOURCES_ONLY)
      _poolproof_header_target(Eigen3::Eigen ${fetched_sources})
    elseif(Eigen3_VERSION AND Eigen3_VERSION VERSION_LESS 3.4)
      message(FATAL_ERROR "poolproof needs Eigen 3.4 or later, but found ${Eigen3_VERSION}")
    endif()
  elseif("${name}" STREQUAL "hwy")
    if(NOT TARGET hwy::hwy AND NOT TARGET hwy)
      find_package(hwy 1.0.3 QUIET CONFIG)
    endif()
    if(NOT TARGET hwy::hwy AND NOT TARGET hwy)
      _poolproof_fetch(
        highway https://github.com/google/highway/archive/refs/tags/1.0.3.tar.gz
        566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e HWY_ENABLE_CONTRIB=OFF
        HWY_ENABLE_EXAMPLES=OFF HWY_ENABLE_TESTS=OFF HWY_ENABLE_INSTALL=OFF)
      set_target_properties(hwy_test PROPERTIES EXCLUDE_FROM_ALL ON)
      # This release installs no CMake package, so it travels in ours.
      if(POOLPROOF_INSTALL)
        set_target_properties(hwy PROPERTIES EXPORT_NAME highway)
        install(TARGETS hwy EXPORT poolproof-cpu)
      endif()
      set_property(GLOBAL PROPERTY POOLPROOF_FETCHED_HIGHWAY TRUE)
    endif()
    if(NOT TARGET hwy::hwy)
      add_library(hwy::hwy ALIAS hwy)
    endif()
  elseif("${name}" STREQUAL "nlohmann_json")
    if(NOT TARGET nlohmann_json::nlohmann_json)
      find_package(nlohmann_json 3.10 QUIET CONFIG)
    endif()
    if(NOT TARGET nlohmann_json::nlohmann_json)
      _poolproof_fetch(
        json https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz
        d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273 SOURCES_ONLY)
      _poolproof_header_target(nlohmann_json::nlohmann_json ${fetched_sources}/include)
    endif()
  elseif("${name}" STREQUAL "CLI11")
    if(NOT TARGET CLI11::CLI11)
      find_package(CLI11 QUIET CONFIG)
    endif()
    if(NOT TARGET CLI11::CLI11)
      _poolproof_fetch(
        cli11 https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
        26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb SOURCES_ONLY)
      _poolproof_header_target(CLI11::CLI11 ${fetched_sources}/include)
    endif()
  elseif("${name}" STREQUAL "Catch2")
    if(NOT TARGET Catch2::Catch2)
      find_package(Catch2 QUIET CONFIG)
    endif()
    if(NOT TARGET Catch2::Catch2)
      _poolproof_fetch(
        catch2 https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz
        d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943 SOURCES_ONLY)
      _poolproof_header_target(Catch2::Catch2 ${fetched_sources}/single_include)
    endif()
  elseif("${name}" STREQUAL "benchmark")
    if(NOT TARGET benchmark::benchmark)
      find_package(benchmark QUIET CONFIG)
    endif()
    if(NOT TARGET benchmark::benchmark)
      _poolproof_fetch(
        benchmark https://github.com/google/benchmark/archive/refs/tags/v1.7.1.tar.gz
        6430e4092653380d9dc4ccb45a1e2dc9259d581f4866dc0759713126056bc1d7 BENCHMARK_ENABLE_TESTING=OFF
        BENCHMARK_ENABLE_INSTALL=OFF BENCHMARK_ENABLE_WERROR=OFF)
    endif()
  else()
    message(FATAL_ERROR "poolproof_require: unknown dependency ${name}")
  endif()
endmacro()
