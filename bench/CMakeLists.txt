poolproof_require(benchmark)

add_subdirectory(analysis)
add_subdirectory(cpu)
add_subdirectory(cuda)
