# The cases and the tests of the kernels, which the simulator and a GPU both run.
add_library(cuda_cases OBJECT cases.cpp comparison.cpp kernels_test.cpp)
target_include_directories(cuda_cases PUBLIC ${PROJECT_SOURCE_DIR}/cuda)
target_link_libraries(cuda_cases PUBLIC poolproof::headers poolproof_test_main)
poolproof_configure(cuda_cases QUICK_BUILD)

# The simulator needs no CUDA. It has sanitizers of its own, unless the whole build has some.
add_executable(cuda_sim_test simulator.cpp simulator_test.cpp)
target_link_libraries(cuda_sim_test PRIVATE cuda_cases poolproof::conformance)
poolproof_configure(cuda_sim_test QUICK_BUILD)
set(sanitizers ${POOLPROOF_SANITIZE})
if(NOT sanitizers AND NOT CMAKE_CROSSCOMPILING)
  include(CheckLinkerFlag)
  set(flags -fsanitize=address,undefined)
  set(CMAKE_REQUIRED_FLAGS ${flags})
  check_linker_flag(CXX ${flags} POOLPROOF_HAS_SANITIZERS)
  unset(CMAKE_REQUIRED_FLAGS)
  if(POOLPROOF_HAS_SANITIZERS)
    set(sanitizers address,undefined)
    # Optimising the instrumented kernels takes far longer than running them as they are.
    set_source_files_properties(simulator.cpp PROPERTIES COMPILE_OPTIONS
                                                         "${flags};-fno-sanitize-recover=all;-O0")
    target_link_options(cuda_sim_test PRIVATE ${flags})
  else()
    message(WARNING "The compiler has no ASan and UBSan, so the CUDA simulator runs without them")
  endif()
endif()

add_test(NAME cuda_sim COMMAND cuda_sim_test --order lex [kernels],[coverage])
add_test(NAME cuda_sim_faults COMMAND cuda_sim_test [faults])
set_tests_properties(cuda_sim cuda_sim_faults PROPERTIES LABELS cuda-sim)
add_test(NAME conformance_cuda_sim COMMAND cuda_sim_test [conformance])
set_tests_properties(conformance_cuda_sim PROPERTIES LABELS "conformance;cuda-sim")

# Plants the bug of the named test case, which the sanitizer has to report.
function(add_fatal_fault name test_case)
  if(sanitizers MATCHES "address")
    add_test(NAME cuda_sim_${name} COMMAND cuda_sim_test ${test_case})
    set_tests_properties(
      cuda_sim_${name} PROPERTIES LABELS cuda-sim PASS_REGULAR_EXPRESSION
                                  "AddressSanitizer: |runtime error: "
                                  ENVIRONMENT ASAN_OPTIONS=symbolize=0)
  endif()
endfunction()

add_fatal_fault(shared_size "shared memory one byte short")
add_fatal_fault(overread "tap past the end of the input")

if(NOT POOLPROOF_HAS_CUDA)
  return()
endif()

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(
    NAME cuda_compiled_code
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/compiled_code.py
            ${CMAKE_CUDA_COMPILER} $<TARGET_OBJECTS:poolproof_cuda_kernels>
    COMMAND_EXPAND_LISTS)
  set_tests_properties(cuda_compiled_code PROPERTIES LABELS cuda-code)
else()
  message(STATUS "poolproof: the test of the PTX needs Python")
endif()

add_executable(cuda_gpu_test gpu.cpp gpu_test.cpp ${PROJECT_SOURCE_DIR}/src/cli/cuda_backend.cpp)
target_include_directories(cuda_gpu_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(cuda_gpu_test PRIVATE POOLPROOF_HAS_CUDA)
target_link_libraries(cuda_gpu_test PRIVATE cuda_cases poolproof::bench_cuda CUDA::cudart_static)
poolproof_configure(cuda_gpu_test QUICK_BUILD)

# By its message and not by its status, which Catch2 also uses to count failures.
foreach(part kernels conformance calls large)
  add_test(NAME cuda_gpu_${part} COMMAND cuda_gpu_test [${part}])
  set_tests_properties(cuda_gpu_${part} PROPERTIES LABELS cuda-gpu SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endforeach()
set_property(TEST cuda_gpu_conformance APPEND PROPERTY LABELS conformance)

add_test(NAME cuda_without_gpu COMMAND cuda_gpu_test [no-gpu])
set_tests_properties(cuda_without_gpu PROPERTIES LABELS cuda-code ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)

if(NOT BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  poolproof_add_test(cuda_pointers SOURCES pointers_test.cpp LIBRARIES poolproof::cuda CUDA::cudart_static
                     LABELS cuda-code)
  target_compile_options(cuda_pointers_test PRIVATE -O0)
  target_link_options(cuda_pointers_test PRIVATE LINKER:--wrap=cudaPointerGetAttributes)
  set_tests_properties(cuda_pointers PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
endif()

add_executable(cuda_example ${PROJECT_SOURCE_DIR}/examples/cuda.cpp)
target_link_libraries(cuda_example PRIVATE poolproof::cuda CUDA::cudart_static)
poolproof_configure(cuda_example QUICK_BUILD)
add_test(NAME cuda_example COMMAND cuda_example)
set_tests_properties(cuda_example PROPERTIES LABELS cuda-gpu SKIP_RETURN_CODE 77)
