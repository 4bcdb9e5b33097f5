poolproof_require(hwy)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(${PROJECT_SOURCE_DIR}/cmake/Wheel.cmake)
  poolproof_bundle_highway()
endif()
find_package(Threads REQUIRED)

add_library(
  poolproof_cpu
  simd/rows.cpp
  simd/across.cpp
  simd/bands.cpp
  simd/bytes.cpp
  simd/cascades.cpp
  simd/channels.cpp
  simd/convolution.cpp
  simd/gather.cpp
  simd/fold.cpp
  simd/copy.cpp
  simd/planes.cpp
  simd/product.cpp
  bytes.cpp
  cells.cpp
  channels_last.cpp
  conv_by_product.cpp
  conv_direct.cpp
  cpu.cpp
  integers.cpp
  planar.cpp
  threads.cpp
  tiles.cpp
  untuned.cpp)
target_include_directories(poolproof_cpu PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(poolproof_cpu PUBLIC poolproof::headers PRIVATE hwy::hwy Threads::Threads)
set_target_properties(poolproof_cpu PROPERTIES CXX_VISIBILITY_PRESET hidden
                                               VISIBILITY_INLINES_HIDDEN ON)
poolproof_configure(poolproof_cpu)
# The loops are vectorised and unrolled by hand, so -O3 would only make the build longer.
target_compile_options(poolproof_cpu PRIVATE $<$<CONFIG:Release>:-O2>)
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Idle worker threads run the library's code until the process ends.
  target_link_options(poolproof_cpu PRIVATE LINKER:-z,nodelete)
endif()
poolproof_publish(cpu)
