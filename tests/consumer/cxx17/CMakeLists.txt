# Someone else's C++17 project, which takes the C API from an installed package.
cmake_minimum_required(VERSION 3.22)
project(cxx17_consumer CXX)
enable_testing()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(poolproof 0.2 REQUIRED)

# If the package raised the standard, this line would fail.
file(WRITE ${PROJECT_BINARY_DIR}/converter.cpp "static_assert(__cplusplus == 201703L);\n"
           "#include \"${PROJECT_SOURCE_DIR}/../../../examples/converter.c\"\n")
foreach(library c c_static)
  add_executable(${library} ${PROJECT_BINARY_DIR}/converter.cpp)
  target_link_libraries(${library} PRIVATE poolproof::${library})
  add_test(NAME ${library} COMMAND ${library})
endforeach()
