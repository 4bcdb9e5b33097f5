# Someone else's project. It takes poolproof from POOLPROOF_SOURCE if that is set, and otherwise from
# an installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
enable_testing()

if(POOLPROOF_SOURCE)
  add_subdirectory(${POOLPROOF_SOURCE} poolproof)
else()
  find_package(poolproof 0.1 REQUIRED)
endif()

add_executable(converter converter.cpp)
target_link_libraries(converter PRIVATE poolproof::headers)

add_test(NAME converter COMMAND converter)
if(HEADERS_ONLY)
  return()
endif()

find_package(Threads REQUIRED)
add_executable(runtime runtime.cpp)
target_link_libraries(runtime PRIVATE poolproof::cpu Threads::Threads)
target_compile_options(runtime PRIVATE -O3 -ffast-math -march=native)
target_link_options(runtime PRIVATE -ffast-math)
add_test(NAME runtime COMMAND runtime)
