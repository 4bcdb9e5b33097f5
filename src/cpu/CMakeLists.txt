add_library(poolproof_cpu cpu.cpp)
target_link_libraries(poolproof_cpu PUBLIC poolproof::headers)
poolproof_configure(poolproof_cpu)
poolproof_publish(cpu)
