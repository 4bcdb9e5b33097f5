add_executable(analysis_bench analysis_bench.cpp)
target_link_libraries(analysis_bench PRIVATE poolproof_atlas benchmark::benchmark)
# At the same level as the poolproof command, so that the figures are the ones that its users get.
poolproof_configure(analysis_bench QUICK_BUILD)
