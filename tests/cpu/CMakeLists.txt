poolproof_require(hwy)

# Built as a careless user would build it. The flags follow the project's own, and so win.
add_library(cpu_fast_math OBJECT fast_math.cpp)
target_link_libraries(cpu_fast_math PRIVATE poolproof::cpu)
target_compile_options(cpu_fast_math PRIVATE -O3 -ffast-math)
if(NOT CMAKE_CROSSCOMPILING)
  target_compile_options(cpu_fast_math PRIVATE -march=native)
endif()

poolproof_add_test(
  cpu
  SOURCES cases.cpp checks.cpp kernels_test.cpp callers_test.cpp
  LIBRARIES cpu_fast_math poolproof::cpu hwy::hwy Threads::Threads
  LABELS cpu)

if(CMAKE_NM AND NOT BUILD_SHARED_LIBS AND NOT APPLE)
  add_test(NAME cpu_symbols
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:poolproof_cpu> -P
                   ${CMAKE_CURRENT_SOURCE_DIR}/symbols.cmake)
  set_tests_properties(cpu_symbols PROPERTIES LABELS cpu)
endif()
